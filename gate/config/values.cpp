#include "gate/config/values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>
#include <sstream>

#include "gate/config/config.hpp"
#include "gate/config/text.hpp"

namespace kg::config {
namespace {

using Aliases = std::map<std::string, std::string>;

constexpr double kLongestSeconds = 7 * 24 * 3600;

template <typename Enum, typename Names>
Enum named(const Node& node, const std::string& spelling, const Names& names,
           const Aliases& aliases) {
  const auto alias = aliases.find(spelling);
  const auto found = std::ranges::find(names, alias == aliases.end() ? spelling : alias->second);
  if (found == names.end()) {
    node.fail(fmt::format("unknown value {}{}", in_quotes(node.scalar),
                          suggestion(spelling, {names.begin(), names.end()})));
  }
  return static_cast<Enum>(found - names.begin());
}

harness::Runtime read_runtime(const Node& node) {
  static const Aliases aliases{{"eager", "pytorch_eager"},
                               {"pytorch", "pytorch_eager"},
                               {"torch_eager", "pytorch_eager"},
                               // As reports name it, where the function takes arrays.
                               {"numpy", "pytorch_eager"},
                               {"compile", "torch_compile"},
                               {"compiled", "torch_compile"},
                               {"inductor", "torch_compile"},
                               {"aoti", "aot_inductor"},
                               {"aotinductor", "aot_inductor"},
                               {"cudagraphs", "cuda_graphs"},
                               {"cuda_graph", "cuda_graphs"},
                               {"native", "libtorch"}};
  std::string spelling = lowered(node.text("a runtime, such as pytorch_eager"));
  std::ranges::replace_if(spelling, [](char c) { return c == '.' || c == '-' || c == ' '; }, '_');
  return named<harness::Runtime>(node, spelling, harness::kRuntimeNames, aliases);
}

template <typename T, typename Read>
std::vector<T> distinct(const Node& node, Read read) {
  const std::vector<Node> items =
      node.kind == Node::Kind::scalar ? split_at_commas(node) : node.items();
  if (items.empty()) node.fail("the list is empty; name at least one, or leave the key out");
  if (items.size() > kMaxCells) node.fail(fmt::format("past the limit of {} cells", kMaxCells));
  std::vector<T> values;
  for (const Node& item : items) {
    const T value = read(item);
    if (std::ranges::find(values, value) == values.end()) values.push_back(value);
  }
  return values;
}

bool is_dotted_name(const std::string& text) {
  std::istringstream parts(text + '.');
  for (std::string part; std::getline(parts, part, '.');) {
    if (!is_identifier(part)) return false;
  }
  return true;
}

std::string path_from(const Node& node, std::string text) {
  std::ranges::replace(text, '\\', '/');
  std::string path =
      (std::filesystem::path(node.place.origin->folder) / text).lexically_normal().string();
  if (path.starts_with('/') || text.starts_with("~/") || path == ".." || path.starts_with("../")) {
    node.fail(in_quotes(text) + " is outside the tree; give a path from the repository's root");
  }
  if (has_control_character(path)) node.fail_expecting("a path on one line");
  if (path.ends_with('/')) path.pop_back();
  return path;
}

}  // namespace

bool read_flag(const Node& node) {
  const std::string word = lowered(node.text("true or false"));
  if (word == "true" || word == "yes" || word == "on" || word == "1") return true;
  if (word == "false" || word == "no" || word == "off" || word == "0") return false;
  node.fail_expecting("true or false");
}

std::int64_t read_whole(const Node& node, std::int64_t least, std::int64_t most) {
  std::string text = node.text("a whole number");
  std::erase(text, '_');
  if (text.size() > 1 && text[0] == '0' && text[1] != '.') {
    node.fail_expecting("a decimal number with no leading zero or thousands separator");
  }
  std::int64_t value = 0;
  try {
    value = harness::Expression(text).whole({});
  } catch (const harness::ExpressionError&) {
    node.fail_expecting(fmt::format("a whole number from {} to {}", least, most));
  }
  if (value < least) node.fail_expecting(fmt::format("at least {}", least));
  if (value > most) node.fail_expecting(fmt::format("at most {}", most));
  return value;
}

double read_fraction(const Node& node) {
  constexpr const char* kExpected = "a percentage such as 2.5%, or a fraction such as 0.025";
  std::string text = lowered(node.text(kExpected));
  const bool is_percent = text.ends_with('%');
  if (is_percent) text = trimmed(text.substr(0, text.size() - 1));
  const auto value = number_in(text);
  if (!value || !std::isfinite(*value) || *value < 0) node.fail_expecting(kExpected);
  // Moving the decimal point, rather than dividing, makes 1.1% the very number that 0.011 is.
  if (is_percent) return number_in(text + "e-2").value_or(*value / 100);
  if (*value >= 1) {
    node.fail(
        fmt::format("{0:g} is ambiguous: it could mean {0:g}% or {1:g}%; add the percent sign",
                    *value, *value * 100));
  }
  return *value;
}

harness::Seconds read_duration(const Node& node) {
  static const Units units{{"ms", 1e-3}, {"s", 1},      {"sec", 1},     {"second", 1},
                           {"m", 60},    {"min", 60},   {"minute", 60}, {"h", 3600},
                           {"hr", 3600}, {"hour", 3600}};
  constexpr const char* kExpected = "a time above zero and up to a week, such as 30s, 5m or 1h30m";
  const std::string text = lowered(node.text(kExpected));
  if (number_in(text).value_or(0) > 0) {
    node.fail(fmt::format("{0} is ambiguous without a unit; write {0}s or {0}m", text));
  }
  const double seconds = total_in(text, units).value_or(0);
  if (seconds <= 0 || seconds > kLongestSeconds) node.fail_expecting(kExpected);
  return harness::Seconds(seconds);
}

std::uint64_t read_bytes(const Node& node) {
  static const Units units{{"b", 1},        {"kb", 1e3},     {"mb", 1e6},     {"gb", 1e9},
                           {"tb", 1e12},    {"kib", 0x1p10}, {"mib", 0x1p20}, {"gib", 0x1p30},
                           {"tib", 0x1p40}, {"mi", 0x1p20},  {"gi", 0x1p30},  {"m", 0x1p20},
                           {"g", 0x1p30}};
  constexpr const char* kExpected = "a size of 1MiB or more with its unit, such as 8GiB";
  const double bytes = total_in(lowered(node.text(kExpected)), units).value_or(0);
  if (bytes < 0x1p20 || bytes > 0x1p53) node.fail_expecting(kExpected);
  return static_cast<std::uint64_t>(bytes);
}

std::string read_choice(const Node& node, const std::vector<std::string>& choices) {
  const std::string word = lowered(node.text("a word such as " + choices.front()));
  return choices[named<std::size_t>(node, word, choices, {})];
}

harness::DType read_dtype(const Node& node) {
  static const Aliases aliases{
      {"fp64", "float64"},       {"f64", "float64"},      {"double", "float64"},
      {"fp32", "float32"},       {"f32", "float32"},      {"float", "float32"},
      {"fp16", "float16"},       {"f16", "float16"},      {"half", "float16"},
      {"bf16", "bfloat16"},      {"long", "int64"},       {"i64", "int64"},
      {"int", "int32"},          {"i32", "int32"},        {"short", "int16"},
      {"i16", "int16"},          {"i8", "int8"},          {"u8", "uint8"},
      {"boolean", "bool"},       {"cfloat", "complex64"}, {"cdouble", "complex128"},
      {"e4m3", "float8_e4m3fn"}, {"e5m2", "float8_e5m2"}};
  std::string spelling = lowered(node.text("a dtype, such as float32"));
  if (spelling.starts_with("torch.")) spelling.erase(0, spelling.find('.') + 1);
  return named<harness::DType>(node, spelling, harness::kDTypeNames, aliases);
}

std::vector<harness::DType> read_dtypes(const Node& node) {
  return distinct<harness::DType>(node, read_dtype);
}

std::vector<harness::Runtime> read_runtimes(const Node& node) {
  return distinct<harness::Runtime>(node, read_runtime);
}

std::vector<std::int64_t> read_batch_sizes(const Node& node) {
  const std::size_t comma = node.scalar.find(',');
  if (node.place.line != 0 && comma != std::string::npos && comma + 4 == node.scalar.size() &&
      node.scalar[comma + 1] != ' ') {
    node.fail(in_quotes(node.scalar) + " is ambiguous; drop the comma, or put two sizes in [ ]");
  }
  return distinct<std::int64_t>(node, [](const Node& item) { return read_whole(item, 1); });
}

std::vector<Node> split_at_commas(const Node& node) {
  Node part = node;
  std::vector<Node> parts;
  std::istringstream text(node.scalar);
  // One more than any list may hold is enough for it to be refused.
  while (parts.size() <= kMaxCells && std::getline(text, part.scalar, ',')) parts.push_back(part);
  return parts;
}

std::string read_path(const Node& node) { return path_from(node, node.text("a path")); }

std::string read_path(const Node& node, const std::string& part) { return path_from(node, part); }

harness::Symbol read_symbol(const Node& node, const harness::Symbol& home) {
  constexpr const char* kExpected = "file.py:name, package.module:name or a name";
  const std::string text = node.text(kExpected);
  if (text.ends_with(".py")) return {.file = path_from(node, text)};
  const std::size_t colon = text.rfind(':');
  const std::string attribute = trimmed(text.substr(colon + 1));
  if (!is_dotted_name(attribute)) node.fail_expecting(kExpected);
  if (colon == std::string::npos) {
    if (home.file.empty() && home.module.empty()) {
      node.fail(
          fmt::format("say where {} is: file.py:name or package.module:name", in_quotes(text)));
    }
    return {.file = home.file, .module = home.module, .attribute = attribute};
  }
  std::string where = trimmed(text.substr(0, colon));
  if (where.ends_with(':')) where.pop_back();  // As pytest writes it: file.py::name.
  if (where.ends_with(".py")) return {.file = path_from(node, where), .attribute = attribute};
  if (!is_dotted_name(where)) node.fail_expecting(kExpected);
  return {.module = where, .attribute = attribute};
}

harness::Symbol read_function(const Node& node, const harness::Symbol& home) {
  harness::Symbol symbol = read_symbol(node, home);
  if (symbol.attribute.empty()) node.fail("name the function too, as " + symbol.file + ":name");
  return symbol;
}

}  // namespace kg::config
