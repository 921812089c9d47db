#pragma once

#include "harness/model/fault.hpp"
#include "harness/targets/suite/driver.hpp"

namespace kg::harness {

/// One benchmark's part of a pool's pairs. With a `fault`, its first round throws that.
class BenchmarkPairs final : public PairSource {
 public:
  BenchmarkPairs(SuitePool& pool, std::string name, std::optional<Fault> fault)
      : pool_(pool), name_(std::move(name)), fault_(std::move(fault)) {
    if (!fault_) pool_.enrol(name_);
  }

  PairPool& pool() override { return pool_; }
  [[nodiscard]] Traits traits() const override { return {.whole_runs = true}; }
  FirstCalls start(Side /*first*/) override { return {}; }
  PerSide<BlockReading> round(int /*calls*/, Side first) override {
    if (fault_) throw Fault(*fault_);
    const PerSide<std::vector<double>> times = pool_.time(name_, first);
    PerSide<BlockReading> blocks;
    for (const Side side : kSides) {
      for (const double ns : times[side]) blocks[side].calls.push_back({ns, ns});
    }
    return blocks;
  }

 private:
  SuitePool& pool_;
  std::string name_;
  std::optional<Fault> fault_;
};

}  // namespace kg::harness
