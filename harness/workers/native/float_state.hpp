#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace kg::harness::native {

/// The settings of this thread's floating-point unit, which a function must leave as it found them.
class FloatState {
 public:
  FloatState();
  /// The names of those that are different by now.
  [[nodiscard]] std::vector<std::string> changes() const;

 private:
  std::map<std::string, unsigned> settings_;
};

/// While it lives, this thread and those that it starts round up or down, if either is asked for.
class DirectedRounding {
 public:
  explicit DirectedRounding(std::optional<bool> up);
  DirectedRounding(const DirectedRounding&) = delete;
  DirectedRounding& operator=(const DirectedRounding&) = delete;
  ~DirectedRounding();

 private:
  bool is_directed_;
};

}  // namespace kg::harness::native
