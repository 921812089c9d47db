#include "gate/run/changes.hpp"

#include <algorithm>

namespace kg::run {

const git::Listing& GitChanges::listing(harness::Side side) const {
  std::optional<git::Listing>& known = listings_[side];
  if (!known) {
    const Source& source = side == harness::Side::base ? request_.base : request_.head;
    const git::Repository repository(request_.repository);
    known = source.kind == Source::Kind::commit
                ? git::Listing::of_commit(repository, source.revision.commit)
                : git::Listing::of_working_tree(repository);
  }
  return *known;
}

bool GitChanges::holds(harness::Side side, const std::string& path) const {
  return listing(side).reach({git::literal_pattern(path)}).unmatched.empty();
}

Touch GitChanges::touch(const git::Patterns& patterns) const {
  if (const auto known = touches_.find(patterns); known != touches_.end()) return known->second;
  if (!changed_) {
    changed_ = git::changed_paths(git::Repository(request_.repository),
                                  request_.base.revision.commit, request_.head.revision.commit);
  }
  const std::set<std::string>& changed = *changed_;
  Touch touch{.unmatched = patterns};
  for (const harness::Side side : harness::kSides) {
    const git::Reach reach = listing(side).reach(patterns);
    touch.any = touch.any || std::ranges::any_of(reach.paths, [&](const std::string& path) {
                  return changed.contains(path);
                });
    std::erase_if(touch.unmatched, [&](const std::string& pattern) {
      return std::ranges::count(reach.unmatched, pattern) == 0;
    });
  }
  return touches_[patterns] = touch;
}

std::string GitChanges::working_tree() const {
  const git::Repository repository(request_.repository);
  return repository.line({"rev-parse", "HEAD"}) +
         repository.run_online({"diff-index", "--patch", "HEAD"});
}

}  // namespace kg::run
