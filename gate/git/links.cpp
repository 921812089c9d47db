#include "gate/git/links.hpp"

namespace kg::git {

std::optional<std::string> through_links(const Repository& repository, const std::string& commit,
                                         std::string path) {
  constexpr int kMostLinks = 16;
  for (int links = 0; links < kMostLinks; ++links) {
    const std::string entry =
        repository.run_online({"--literal-pathspecs", "ls-tree", commit, "--", path});
    if (!entry.starts_with("120000 ")) return path;
    const std::filesystem::path folder = std::filesystem::path(path).parent_path();
    path = (folder / repository.read(commit, path).value_or("/")).lexically_normal();
    if (path.starts_with('/') || path == ".." || path.starts_with("../")) break;
  }
  return std::nullopt;
}

}  // namespace kg::git
