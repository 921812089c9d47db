#include "gate/git/revision_marker.hpp"

#include "gate/support/files.hpp"

namespace kg::git {

void mark_revision(const Repository& source, const std::string& commit,
                   const std::filesystem::path& tree) {
  namespace fs = std::filesystem;
  const fs::path folder = tree / ".git";
  const std::string id = commit.empty() ? source.find_commit("HEAD").value_or("") : commit;
  if (id.empty() || fs::exists(folder)) return;
  const auto path_of = [&](const char* name) {
    return source.root() / source.line({"rev-parse", "--git-path", name});
  };
  const Repository marked(tree);
  const Invocation there{.environment = {{"GIT_DIR", folder},
                                         {"GIT_WORK_TREE", tree},
                                         {"GIT_INDEX_FILE", folder / "index"}}};
  marked.run({"init", "--quiet", "--template=",
              "--object-format=" + source.line({"rev-parse", "--show-object-format"})},
             there);
  write_file(folder / "objects/info/alternates", fs::absolute(path_of("objects")).string() + "\n");
  if (const fs::path shallow = path_of("shallow"); fs::exists(shallow)) {
    fs::copy_file(shallow, folder / "shallow");
  }
  write_file(folder / "packed-refs",
             source.run({"for-each-ref", "--format=%(objectname) %(refname)", "refs/tags"}));
  write_file(folder / "HEAD", id + "\n");
  marked.run({"read-tree", id}, there);

  // Their files are there already, and many builds run `git submodule update` wherever they can.
  const harness::Completed submodules =
      marked.attempt({"config", "--file", ".gitmodules", "--name-only", "--get-regexp",
                      R"(^submodule\..*\.path$)"},
                     there);
  for (const std::string& key : split(submodules.output, '\n')) {
    marked.run({"config", key.substr(0, key.rfind('.')) + ".update", "none"}, there);
  }
}

}  // namespace kg::git
