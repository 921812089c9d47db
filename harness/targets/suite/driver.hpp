#pragma once

#include <functional>
#include <memory>

#include "harness/model/measures.hpp"
#include "harness/model/suite_spec.hpp"
#include "harness/sampling/pair_source.hpp"
#include "harness/targets/suite/programs.hpp"
#include "harness/targets/suite/reading.hpp"

namespace kg::harness {

class SuiteTree;

/// What one run of a whole suite in one tree showed.
struct Survey {
  std::shared_ptr<const SuiteTree> tree;
  Readings readings;
  /// The run's length, and the part of it that any run takes, however little it measures.
  double seconds = 0;
  double start_seconds = 0;
  /// For Google Benchmark: whether it can be told how many iterations to run.
  bool takes_count = false;
  /// For nvbench: what this version needs to be told.
  std::vector<std::string> flags;
  std::optional<OpenedFiles> opened;
  /// To be renewed before each timed run.
  mutable Programs programs;
  /// For pytest: what ran.
  Provenance provenance;
};

/// Fresh processes of two trees, each of which serves many benchmarks.
class SuitePool : public PairPool {
 public:
  /// Says that this benchmark, which ran on both sides, will be asked for.
  virtual void enrol(const std::string& /*name*/) {}
  /// From the current pair: as many times for one side as for the other. Throws Fault.
  virtual PerSide<std::vector<double>> time(const std::string& name, Side first) = 0;

  [[nodiscard]] bool pairs_are_cheap() const final { return false; }
  void new_generation() override { new_pair(); }
};

/// Knows how to run one format.
class Driver {
 public:
  Driver() = default;
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;
  virtual ~Driver() = default;

  using Wanted = std::function<bool(const std::string& name)>;
  /// Runs each wanted benchmark briefly, and maybe others. Throws Fault if the run as a whole goes
  /// wrong.
  [[nodiscard]] virtual Survey survey(std::shared_ptr<const SuiteTree> tree,
                                      const Wanted& wanted) const = 0;
  /// The surveys and the driver must outlive it.
  [[nodiscard]] virtual std::unique_ptr<SuitePool> pool(PerSide<const Survey*> sides) const = 0;
};

inline constexpr std::size_t kMostBenchmarks = 2000;
/// Throws Misconfigured.
[[noreturn]] void refuse_so_many(std::size_t benchmarks);

/// `spec` must outlive each.
std::unique_ptr<Driver> google_benchmark_driver(const SuiteSpec& spec, std::uint64_t seed);
std::unique_ptr<Driver> pytest_driver(const SuiteSpec& spec, std::uint64_t seed);
/// For the formats whose every run holds every benchmark.
std::unique_ptr<Driver> command_driver(const SuiteSpec& spec, std::uint64_t seed);

}  // namespace kg::harness
