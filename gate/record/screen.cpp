#include "gate/record/screen.hpp"

#include <algorithm>

#include "gate/git/repository.hpp"

namespace kg::record {
namespace {

namespace fs = std::filesystem;

/// What may stand before a path inside longer text: `--out=/a`, `cp a /b`, `s3://bucket`.
constexpr std::string_view kBeforePath = " \t\r\n=:,;'\"<>|@([{";

bool lies_under(const fs::path& path, const fs::path& folder) {
  return folder == "." || (path.string() + "/").starts_with((folder / "").string());
}

class Screen {
 public:
  Screen(const fs::path& root, fs::path copy) : repository_(root), copy_(std::move(copy)) {
    // A side's tree has these same links, and they lead where they do here.
    for (const std::string& file :
         split(repository_.run({"ls-files", "-z", "--cached", "--others", "--exclude-standard"}),
               '\0')) {
      std::error_code unreadable;
      if (fs::is_symlink(root / file, unreadable)) links_.emplace_back(file);
    }
  }

  std::optional<Obstacle> harm_in(const Call& call) {
    std::vector<std::pair<std::string, std::string>> texts;
    for (const auto* arguments : {&call.init, &call.arguments}) {
      if (*arguments) gather(**arguments, texts);
    }
    const std::size_t written = texts.size();
    gather(call.defaults, texts);
    for (const auto& [argument, text] : texts) {
      if (may_lead_out(text)) return Obstacle{kPathOutside, argument};
    }
    texts.resize(written);
    for (const auto& [argument, text] : texts) {
      if (!is_held(text, call.callee.file)) return Obstacle{kTextNotHeld, argument};
    }
    return std::nullopt;
  }

 private:
  /// Each argument's name with each of its texts. A key that the caller chose is text too.
  static void gather(const std::vector<Seen>& arguments,
                     std::vector<std::pair<std::string, std::string>>& texts) {
    for (const Seen& argument : arguments) {
      const bool is_keyword = argument.passed == Seen::Passed::by_name;
      const std::string name = is_keyword ? "a keyword argument" : argument.key;
      if (is_keyword) texts.emplace_back(name, argument.key);
      const auto look = [&](const Seen& value) {
        if (value.kind == Seen::Kind::text) texts.emplace_back(name, value.text);
        if (value.kind != Seen::Kind::map && value.kind != Seen::Kind::object) return;
        for (const Seen& item : value.items) {
          const bool is_chosen = item.passed == Seen::Passed::by_name ||
                                 (value.kind == Seen::Kind::map && !item.annotated &&
                                  item.passed == Seen::Passed::by_either);
          if (is_chosen) texts.emplace_back(name, item.key);
        }
      };
      look(argument);
      for_each_seen(argument.items, look);
    }
  }

  /// Nothing says which text is a path, so the whole and each word of it are read as one.
  [[nodiscard]] bool may_lead_out(const std::string& text) const {
    std::string words = text;
    std::ranges::replace_if(
        words, [](char c) { return kBeforePath.find(c) != kBeforePath.npos; }, ' ');
    std::vector<std::string> paths = split(words, ' ');
    if (!text.empty()) paths.push_back(text);
    return std::ranges::any_of(paths, [&](const std::string& word) {
      const fs::path path = word;
      const fs::path normal = path.lexically_normal();
      const auto meets = [&](const fs::path& link) {
        return lies_under(normal, link) || lies_under(link, normal);
      };
      return word.starts_with('/') || word.starts_with('~') || word.starts_with('$') ||
             std::ranges::count(path, fs::path("..")) > 0 || std::ranges::any_of(links_, meets);
    });
  }

  /// As whole words, in a file that git has, or in the callee's own, which goes with the config.
  bool is_held(const std::string& text, const fs::path& callee) {
    // How the observer spells a torch.device.
    if (text.empty() || text == "cpu" || text == "cuda" || is_numbered_gpu(text)) return true;
    if (text.find_first_of(std::string_view("\0\n", 2)) != text.npos) return false;
    if (!copy_.empty()) return finds(text, "--no-index", ".");
    return finds(text, "--cached", ".") || finds(text, "--untracked", callee);
  }

  static bool is_numbered_gpu(const std::string& text) {
    return text.starts_with("cuda:") && text.find_first_not_of("0123456789", 5) == text.npos;
  }

  bool finds(const std::string& text, const std::string& where, const std::string& path) {
    const auto [known, is_new] = found_.try_emplace({text, path});
    if (is_new && !path.empty()) {
      // On the command line, other users could read it.
      known->second =
          (copy_.empty() ? repository_ : git::Repository(copy_))
              .attempt({"--literal-pathspecs", "grep", where, "-qIwF", "-f", "-", "--", path},
                       {.input = text})
              .code == 0;
    }
    return known->second;
  }

  git::Repository repository_;
  fs::path copy_;
  std::vector<fs::path> links_;
  std::map<std::pair<std::string, std::string>, bool> found_;
};

}  // namespace

void screen(std::vector<Call>& calls, const fs::path& root, const fs::path& copy) {
  Screen judge(root, copy);
  for (Call& call : calls) call.withheld = judge.harm_in(call);
}

}  // namespace kg::record
