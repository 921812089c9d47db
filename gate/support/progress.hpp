#pragma once

#include <functional>
#include <optional>
#include <string>

namespace kg {

/// Tells the user one line: a warning, or what was done.
using Say = std::function<void(const std::string&)>;

/// Hears what a run is doing. This one stays silent.
class Progress {
 public:
  Progress() = default;
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  virtual ~Progress() = default;

  /// A new activity, such as `compiling attention / torch_compile / float32 / b8 (2 of 3)`.
  virtual void begin(const std::string& /*activity*/, std::optional<double> /*expected_seconds*/) {}
  /// The current activity's running result. May come many times a second.
  virtual void update(const std::string& /*status*/, std::optional<double> /*seconds_left*/) {}
  /// Called about ten times a second during a long wait, such as a compile.
  virtual void tick() {}
  /// Nothing is going on any more: a live line is erased.
  virtual void end() {}
};

}  // namespace kg
