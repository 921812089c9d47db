#include "gate/config/places.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <sstream>

#include "gate/config/text.hpp"

namespace kg::config {
namespace {

namespace fs = std::filesystem;

/// The words of a command that may be files.
std::vector<std::string> files_in(const std::string& command, const std::string& folder) {
  std::vector<std::string> files;
  std::istringstream words(command);
  for (std::string word; words >> word;) {
    if (fs::path(word).has_extension())
      files.push_back((fs::path(folder) / word).lexically_normal());
  }
  return files;
}

/// What may be a file of the config's entries, or one that their builds name.
std::set<std::string> files_named_by(const Config& config) {
  std::set<std::string> files;
  for (const Kernel& kernel : config.kernels) {
    for (const auto& some :
         {files_of(kernel), files_in(kernel.location.build, kernel.location.folder)}) {
      files.insert(some.begin(), some.end());
    }
  }
  return files;
}

}  // namespace

std::optional<std::string> path_within(const fs::path& root, const fs::path& file) {
  fs::path path = file.lexically_normal().lexically_relative(root);
  if (path.empty() || *path.begin() == "..") return std::nullopt;
  return path;
}

std::string folder_of(const std::string& path) { return fs::path(path).parent_path(); }

std::vector<std::string> paths_to_try(const fs::path& root, const fs::path& folder) {
  std::vector<std::string> paths{path_within(root, folder / kFileName).value_or(kFileName)};
  while (paths.back() != kFileName) {
    paths.push_back(fs::path(folder_of(folder_of(paths.back()))) / kFileName);
  }
  return paths;
}

std::optional<std::string> start_of_paths(const std::string& folder, std::string_view text,
                                          const std::string& origin,
                                          const std::function<bool(const std::string&)>& holds) {
  if (folder.empty()) return "";
  bool beside = false;
  for (const std::string& file : files_named_by(parse_in(folder, text, origin))) {
    const auto from_root = path_within(folder, file);
    if (!from_root) continue;
    if (holds(*from_root)) return "";
    beside = beside || holds(file);
  }
  return beside ? std::optional(folder) : std::nullopt;
}

std::vector<std::string> homes_of(const harness::Location& location) {
  if (!location.entry.file.empty()) return {location.entry.file};
  std::string module = location.entry.module;
  std::ranges::replace(module, '.', '/');
  std::vector<std::string> homes;
  for (const std::string& folder : location.python_path) {
    for (const char* ending : {".py", "/__init__.py"}) {
      const fs::path path = fs::path(folder) / (module + ending);
      if (!module.empty()) homes.push_back(path.lexically_normal());
    }
  }
  return homes;
}

std::vector<std::string> files_of(const Kernel& entry) {
  if (entry.suite) return files_in(entry.suite->spec.command, entry.location.folder);
  if (!entry.location.library.empty()) return {entry.location.library};
  return homes_of(entry.location);
}

std::vector<std::string> moves(const harness::Location& base, const harness::Location& head) {
  std::vector<std::string> lines;
  const auto compare_key = [&](const char* key, const auto& text_of) {
    const std::string before = text_of(base);
    const std::string after = text_of(head);
    if (before == after) return;
    const auto quoted = [](const std::string& text) {
      return text.empty() ? "unset" : in_quotes(text);
    };
    lines.push_back(
        fmt::format("head's config changes `{}` from {} to {}, and each side ran by its own", key,
                    quoted(before), quoted(after)));
  };
  using Where = const harness::Location&;
  compare_key("file", [](Where at) { return at.entry.file; });
  compare_key("entry", [](Where at) { return joined({at.entry.module, at.entry.attribute}, ":"); });
  compare_key("library", [](Where at) { return at.library; });
  compare_key("build", [](Where at) { return at.build; });
  compare_key("python", [](Where at) { return at.python; });
  compare_key("framework",
              [](Where at) { return std::string(at.framework ? name_of(*at.framework) : ""); });
  compare_key("python_path", [](Where at) { return joined(at.python_path, ", "); });
  return lines;
}

}  // namespace kg::config
