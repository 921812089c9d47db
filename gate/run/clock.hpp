#pragma once

#include "harness/process/machine.hpp"
#include "harness/process/waiting.hpp"

namespace kg::run {

/// The time, and the machine's counters that run with it.
class Clock {
 public:
  Clock() = default;
  Clock(const Clock&) = delete;
  Clock& operator=(const Clock&) = delete;
  virtual ~Clock() = default;

  /// Since any fixed moment.
  [[nodiscard]] virtual double seconds() const = 0;
  [[nodiscard]] virtual harness::Load load() const = 0;
};

class SystemClock final : public Clock {
 public:
  [[nodiscard]] double seconds() const override { return stopwatch_.seconds(); }
  [[nodiscard]] harness::Load load() const override { return harness::current_load(); }

 private:
  harness::Stopwatch stopwatch_;
};

}  // namespace kg::run
