#include "harness/targets/suite/whole_runs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace kg::harness {

Fault fault_of(Side side, const std::string& name, const Reading& reading) {
  return {Fault::Kind::raised, side,
          reading.failed() ? fmt::format("fails {}, which {}", name, reading.why)
                           : fmt::format("gave no time for {}", name),
          reading.log_tail};
}

void WholeRuns::take(const Names& batch, Side first) {
  PerSide<Readings> readings;
  try {
    const Placement placement{random_.next(), some_cores(harness_.cores)};
    for (const Side side : {first, other(first)}) {
      readings[side] = harness_.run(side, batch, placement);
    }
  } catch (const Fault& fault) {
    for (const std::string& name : batch) taken_[name].fault = fault;
    return;
  }
  for (const std::string& name : batch) {
    Taken& taken = taken_[name];
    const std::size_t count =
        std::min(readings.base[name].ns.size(), readings.head[name].ns.size());
    for (const Side side : kSides) {
      const Reading& reading = readings[side][name];
      if (reading.ns.empty()) taken.fault = fault_of(side, name, reading);
      taken.ns[side].assign(reading.ns.end() - static_cast<std::ptrdiff_t>(count),
                            reading.ns.end());
    }
  }
}

PerSide<std::vector<double>> WholeRuns::time(const std::string& name, Side first) {
  asked_of_pair_.insert(name);
  asked_in_turn_.insert(name);
  if (!taken_.contains(name)) {
    Names waiting;
    for (const std::string& each : expected_) {
      if (each != name && !taken_.contains(each)) waiting.push_back(each);
    }
    // So that no benchmark always runs on the heap that the same others left.
    random_.shuffle(waiting);
    take(harness_.batch(name, waiting), first);
  }
  const Taken& taken = taken_.at(name);
  if (taken.fault) throw Fault(*taken.fault);
  return taken.ns;
}

void WholeRuns::new_pair() {
  taken_.clear();
  if (!asked_of_pair_.empty()) expected_ = std::exchange(asked_of_pair_, {});
}

void WholeRuns::rest() {
  new_pair();
  // Some have only been waiting for a new generation.
  expected_.merge(std::exchange(asked_in_turn_, {}));
}

}  // namespace kg::harness
