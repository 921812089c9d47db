#pragma once

#include <filesystem>

#include "gate/support/progress.hpp"
#include "harness/process/descriptor.hpp"

namespace kg::run {

/// The file by which the gates of one machine take turns at timing: $KERNELGATE_CLOCK_LOCK, or one
/// in the cache. Empty where that variable is `off`.
std::filesystem::path usual_clock_lock();

class Turns {
 public:
  /// A turn is under a minute, so a gate that holds one for this long has been stopped.
  static constexpr double kUsualPatience = 600;

  explicit Turns(std::filesystem::path lock, double patience = kUsualPatience)
      : lock_(std::move(lock)), patience_(patience) {}

  /// Waits for one, which lasts as long as the result. Where there is no lock to be had, or
  /// patience has once run out, it waits for nobody.
  [[nodiscard]] harness::Descriptor take(Progress& progress);

 private:
  std::filesystem::path lock_;
  double patience_;
};

}  // namespace kg::run
