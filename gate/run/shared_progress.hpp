#pragma once

#include <mutex>

#include "gate/support/progress.hpp"

namespace kg::run {

/// Lets several threads tell one Progress what they do.
class SharedProgress final : public Progress {
 public:
  explicit SharedProgress(Progress& progress) : progress_(progress) {}

  void begin(const std::string& activity, std::optional<double> expected_seconds) override {
    const std::scoped_lock lock(mutex_);
    progress_.begin(activity, expected_seconds);
  }
  void update(const std::string& status, std::optional<double> seconds_left) override {
    const std::scoped_lock lock(mutex_);
    progress_.update(status, seconds_left);
  }
  void tick() override {
    const std::scoped_lock lock(mutex_);
    progress_.tick();
  }
  void end() override {
    const std::scoped_lock lock(mutex_);
    progress_.end();
  }

 private:
  Progress& progress_;
  std::mutex mutex_;
};

}  // namespace kg::run
