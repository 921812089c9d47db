#include "gate/run/changes.hpp"

#include "gate/git/export.hpp"

namespace kg::run {

bool GitChanges::holds(harness::Side side, const std::string& path) const {
  const Source& source = side == harness::Side::base ? request_.base : request_.head;
  if (source.kind != Source::Kind::commit) {
    return std::filesystem::exists(request_.repository / path);
  }
  const git::Repository repository(request_.repository);
  return repository.attempt({"cat-file", "-e", source.revision.commit + ":" + path}).code == 0;
}

bool GitChanges::touch(const std::vector<std::string>& pathspecs) const {
  return git::differs(git::Repository(request_.repository), request_.base.revision.commit,
                      request_.head.revision.commit, pathspecs);
}

std::string GitChanges::working_tree() const {
  const git::Repository repository(request_.repository);
  return repository.line({"rev-parse", "HEAD"}) + repository.run({"diff-index", "--patch", "HEAD"});
}

}  // namespace kg::run
