#pragma once

#include "gate/run/turns.hpp"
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
  /// No other gate times while the result lives.
  [[nodiscard]] virtual harness::Descriptor take_turn(Progress& /*progress*/) const { return {}; }
};

class SystemClock final : public Clock {
 public:
  [[nodiscard]] double seconds() const override { return stopwatch_.seconds(); }
  [[nodiscard]] harness::Load load() const override { return harness::current_load(); }
  [[nodiscard]] harness::Descriptor take_turn(Progress& progress) const override {
    return turns_.take(progress);
  }

 private:
  harness::Stopwatch stopwatch_;
  mutable Turns turns_{usual_clock_lock()};
};

}  // namespace kg::run
