#pragma once

#include "gate/request/request.hpp"

namespace kg::run {

/// What a plan needs to know of the two sides' trees.
class Changes {
 public:
  Changes() = default;
  Changes(const Changes&) = delete;
  Changes& operator=(const Changes&) = delete;
  virtual ~Changes() = default;

  [[nodiscard]] virtual bool holds(harness::Side side, const std::string& path) const = 0;
  /// Whether any file that these git pathspecs match differs between the sides.
  [[nodiscard]] virtual bool touch(const std::vector<std::string>& pathspecs) const = 0;
  /// A text that is the same only for the same working tree.
  [[nodiscard]] virtual std::string working_tree() const = 0;
};

class GitChanges final : public Changes {
 public:
  explicit GitChanges(const Request& request) : request_(request) {}

  [[nodiscard]] bool holds(harness::Side side, const std::string& path) const override;
  [[nodiscard]] bool touch(const std::vector<std::string>& pathspecs) const override;
  [[nodiscard]] std::string working_tree() const override;

 private:
  const Request& request_;
};

}  // namespace kg::run
