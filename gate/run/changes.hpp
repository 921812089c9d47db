#pragma once

#include "gate/git/listing.hpp"
#include "gate/request/request.hpp"

namespace kg::run {

/// What a change has to do with a list of `paths`.
struct Touch {
  /// Whether anything that they match differs between the sides.
  bool any = false;
  /// The patterns that match no file on either side.
  std::vector<std::string> unmatched;
};

/// What a plan needs to know of the two sides' trees. It throws where git cannot tell.
class Changes {
 public:
  Changes() = default;
  Changes(const Changes&) = delete;
  Changes& operator=(const Changes&) = delete;
  virtual ~Changes() = default;

  [[nodiscard]] virtual bool holds(harness::Side side, const std::string& path) const = 0;
  [[nodiscard]] virtual Touch touch(const git::Patterns& patterns) const = 0;
  /// A text that is the same only for the same working tree.
  [[nodiscard]] virtual std::string working_tree() const = 0;
};

class GitChanges final : public Changes {
 public:
  explicit GitChanges(const Request& request) : request_(request) {}

  [[nodiscard]] bool holds(harness::Side side, const std::string& path) const override;
  [[nodiscard]] Touch touch(const git::Patterns& patterns) const override;
  [[nodiscard]] std::string working_tree() const override;

 private:
  [[nodiscard]] const git::Listing& listing(harness::Side side) const;

  const Request& request_;
  /// Each is asked of git once, and only if it is needed.
  mutable harness::PerSide<std::optional<git::Listing>> listings_;
  mutable std::optional<std::set<std::string>> changed_;
  mutable std::map<git::Patterns, Touch> touches_;
};

}  // namespace kg::run
