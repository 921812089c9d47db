#pragma once

#include <functional>
#include <set>

#include "harness/model/fault.hpp"
#include "harness/model/random.hpp"
#include "harness/targets/suite/driver.hpp"
#include "harness/targets/suite/suite_tree.hpp"

namespace kg::harness {

/// Pairs of a harness that keeps its own time: one side's whole run, and then the other's. A run
/// is made when a benchmark is asked for, and holds others that are likely to be asked for next.
class WholeRuns final : public SuitePool {
 public:
  using Names = std::vector<std::string>;
  struct Harness {
    /// Those that are to share a run with `name`, itself first. The others of `waiting` may.
    std::function<Names(const std::string& name, const Names& waiting)> batch;
    /// Throws Fault.
    std::function<Readings(Side side, const Names& batch, const Placement& placement)> run;
    /// How many cores the runs are kept to.
    std::optional<int> cores;
  };

  WholeRuns(Harness harness, std::uint64_t seed) : harness_(std::move(harness)), random_(seed) {}

  void enrol(const std::string& name) override { expected_.insert(name); }
  PerSide<std::vector<double>> time(const std::string& name, Side first) override;
  void new_pair() override;
  void rest() override;

 private:
  struct Taken {
    PerSide<std::vector<double>> ns;
    std::optional<Fault> fault;
  };

  void take(const Names& batch, Side first);

  Harness harness_;
  Random random_;
  std::map<std::string, Taken> taken_;
  /// Those that have settled are no longer asked for, and so drop out of the runs.
  std::set<std::string> expected_;
  std::set<std::string> asked_of_pair_;
  std::set<std::string> asked_in_turn_;
};

/// `fails NAME, which reports an error: ...`, for a reading that did not run.
Fault fault_of(Side side, const std::string& name, const Reading& reading);

}  // namespace kg::harness
