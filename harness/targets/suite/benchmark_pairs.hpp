#pragma once

#include "harness/targets/suite/driver.hpp"

namespace kg::harness {

/// One benchmark's part of a pool's pairs.
class BenchmarkPairs final : public PairSource {
 public:
  BenchmarkPairs(SuitePool& pool, std::string name) : pool_(pool), name_(std::move(name)) {
    pool_.enrol(name_);
  }

  PairPool& pool() override { return pool_; }
  [[nodiscard]] Traits traits() const override { return {.whole_runs = true}; }
  FirstCalls start(Side /*first*/) override { return {}; }
  PerSide<BlockReading> round(int /*calls*/, Side first) override {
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
};

}  // namespace kg::harness
