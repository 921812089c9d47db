#include "gate/init/c_functions.hpp"

#include <algorithm>
#include <cctype>
#include <map>
#include <optional>
#include <span>
#include <utility>

#include "gate/support/text.hpp"

namespace kg::init {
namespace {

using Tokens = std::vector<std::string>;

bool is_word_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

bool is_among(const std::string& token, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, token) != words.end();
}

bool holds(std::span<const std::string> tokens, std::string_view word) {
  return std::ranges::find(tokens, word) != tokens.end();
}

/// Words, and other characters one by one. A literal text or character becomes `"`.
Tokens tokens_of(std::string_view line) {
  Tokens tokens;
  for (std::size_t at = 0, end = 0; at < line.size(); at = end) {
    end = at + 1;
    if (is_word_letter(line[at])) {
      const bool is_number = std::isdigit(static_cast<unsigned char>(line[at])) != 0;
      while (end < line.size() && (is_word_letter(line[end]) || (is_number && line[end] == '\'')))
        ++end;
    } else if (line[at] == '"' || line[at] == '\'') {
      while (end < line.size() && line[end] != line[at]) end += line[end] == '\\' ? 2 : 1;
      ++end;
      tokens.emplace_back("\"");
      continue;
    }
    if (std::isspace(static_cast<unsigned char>(line[at])) == 0)
      tokens.emplace_back(line.substr(at, end - at));
  }
  return tokens;
}

/// The position after the bracket that closes the one at `at`.
std::size_t past_group(const Tokens& tokens, std::size_t at) {
  for (int depth = 0; at < tokens.size();) {
    if (is_among(tokens[at], {"(", "["})) ++depth;
    if (is_among(tokens[at], {")", "]"})) --depth;
    ++at;
    if (depth <= 0) break;
  }
  return at;
}

Tokens without_attributes(const Tokens& tokens) {
  Tokens kept;
  for (std::size_t at = 0; at < tokens.size();) {
    const bool has_next = at + 1 < tokens.size();
    if (is_among(tokens[at], {"__attribute__", "__asm__", "asm", "alignas"})) {
      at = past_group(tokens, at + 1);
    } else if (tokens[at] == "[" && has_next && tokens[at + 1] == "[") {
      at = past_group(tokens, at);
    } else {
      kept.push_back(tokens[at++]);
    }
  }
  return kept;
}

std::string dtype_of(const Tokens& words) {
  if (holds(words, "_Complex") || holds(words, "__int128")) return "";
  if (holds(words, "double")) return holds(words, "long") ? "" : "float64";
  if (holds(words, "float")) return "float32";
  if (holds(words, "_Float16") || holds(words, "__fp16")) return "float16";
  if (holds(words, "bool") || holds(words, "_Bool")) return "bool";
  if (holds(words, "void")) return "void";
  if (holds(words, "char")) return holds(words, "unsigned") ? "uint8" : "int8";
  if (holds(words, "short")) return "int16";
  return holds(words, "long") ? "int64" : "int32";
}

class Reader {
 public:
  void read(const std::string& token, bool is_own) {
    if (body_depth_ > 0) {
      body_depth_ += token == "{" ? 1 : token == "}" ? -1 : 0;
    } else if (token == "{") {
      open_brace(is_own);
    } else if (token == "}") {
      if (!scopes_.empty()) scopes_.pop_back();
      pending_.clear();
    } else if (token == ";") {
      declare(without_attributes(std::exchange(pending_, {})), is_own, false);
    } else {
      pending_.push_back(token);
    }
  }

  std::vector<CFunction> functions;

 private:
  void open_brace(bool is_own) {
    const Tokens head = without_attributes(std::exchange(pending_, {}));
    if (head == Tokens{"extern", "\""}) {
      scopes_.emplace_back();
    } else if (const auto word = std::ranges::find(head, "namespace"); word != head.end()) {
      const std::string name = joined({word + 1, head.end()}, "");
      scopes_.push_back(name.empty() ? "" : name + "::");
    } else {
      body_depth_ = 1;
      declare(head, is_own, true);
    }
  }

  void declare(const Tokens& tokens, bool is_own, bool has_body) {
    if (holds(tokens, "template") || holds(tokens, "operator")) return;
    const auto open = std::ranges::find(tokens, "(");
    if (holds(tokens, "typedef")) {
      if (open == tokens.end() && !has_body) {
        CParameter alias = declared(tokens);
        aliases_[alias.name] = std::move(alias.type);
      }
    } else if (tokens.size() > 3 && tokens[0] == "using" && tokens[2] == "=") {
      aliases_[tokens[1]] = declared(std::span(tokens).subspan(3)).type;
    } else if (is_own && open != tokens.end() && open - tokens.begin() >= 2 && open[-2] != ":" &&
               !holds({tokens.begin(), open}, "=")) {
      add_function(tokens, static_cast<std::size_t>(open - tokens.begin()), has_body);
    }
  }

  void add_function(const Tokens& tokens, std::size_t open, bool has_body) {
    CFunction function{.name = tokens[open - 1],
                       .scope = joined(scopes_, ""),
                       .result = declared(std::span(tokens).first(open - 1)).type,
                       .is_static = holds(std::span(tokens).first(open), "static"),
                       .is_defined = has_body};

    const std::size_t close = past_group(tokens, open) - 1;
    if (!is_word_letter(function.name.front()) || tokens[close] != ")") return;
    Tokens parameter;
    for (std::size_t at = open + 1; at <= close; ++at) {
      if (at < close && tokens[at] != ",") {
        parameter.push_back(tokens[at]);
      } else if (!parameter.empty() && parameter != Tokens{"void"}) {
        function.parameters.push_back(declared(std::exchange(parameter, {})));
      }
    }
    // A definition says more than the prototype before it, and the first of overloads stands.
    const auto same = std::ranges::find(functions, function.name, &CFunction::name);
    if (same == functions.end()) {
      functions.push_back(std::move(function));
    } else if (has_body && !same->is_defined) {
      *same = std::move(function);
    }
  }

  /// `const float* x`, with or without the name.
  [[nodiscard]] CParameter declared(std::span<const std::string> tokens) const {
    CParameter found;
    Tokens builtin;
    Tokens names;
    bool is_plain = true;
    for (const std::string& token : tokens) {
      if (token == "=") break;
      if (token == "[") {
        found.type.pointers += static_cast<int>(std::ranges::count(tokens, "["));
        break;
      }
      if (token == "*") {
        ++found.type.pointers;
      } else if (token == "const") {
        found.type.is_const = found.type.is_const || found.type.pointers == 0;
      } else if (token == ":") {
        names.clear();
      } else if (is_among(token, {"void", "bool", "_Bool", "char", "short", "int", "long", "signed",
                                  "unsigned", "float", "double", "_Float16", "__fp16", "_Complex",
                                  "__int128"})) {
        builtin.push_back(token);
      } else if (is_among(token, {"struct", "union", "enum", "&", "(", "<", "."})) {
        is_plain = false;
      } else if (is_word_letter(token.front()) &&
                 !is_among(token, {"typedef", "static", "extern", "inline", "__inline",
                                   "__inline__", "constexpr", "volatile", "register", "restrict",
                                   "__restrict", "__restrict__", "__extension__"})) {
        names.push_back(token);
      }
    }
    if (names.size() > (builtin.empty() ? 1U : 0U)) found.name = names.back();
    found.type.spelling = builtin.empty() && !names.empty() ? names.front() : joined(builtin, " ");
    if (!is_plain) return found;
    if (!builtin.empty()) {
      found.type.dtype = dtype_of(builtin);
    } else if (const auto alias = aliases_.find(found.type.spelling); alias != aliases_.end()) {
      found.type = {alias->second.dtype, alias->second.spelling,
                    found.type.pointers + alias->second.pointers,
                    found.type.is_const || alias->second.is_const};
    }
    return found;
  }

  Tokens pending_;
  /// Each namespace and `extern "C"` block that is open.
  Tokens scopes_;
  int body_depth_ = 0;
  std::map<std::string, CType> aliases_;
};

}  // namespace

std::vector<CFunction> functions_in(std::string_view preprocessed) {
  Reader reader;
  std::optional<std::string_view> own_file;
  bool is_own = true;
  for (const std::string_view line : lines_of(preprocessed)) {
    if (!line.starts_with('#')) {
      for (const std::string& token : tokens_of(line)) reader.read(token, is_own);
    } else if (const std::size_t quote = line.find('"');
               line.starts_with("# ") && quote != line.npos) {
      const std::string_view file = line.substr(quote, line.rfind('"') - quote);
      is_own = file == (own_file ? *own_file : own_file.emplace(file));
    }
  }
  return reader.functions;
}

}  // namespace kg::init
