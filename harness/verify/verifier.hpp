#pragma once

#include "harness/verify/effort.hpp"
#include "harness/verify/input_maker.hpp"
#include "harness/verify/judge.hpp"
#include "harness/verify/size_space.hpp"

namespace kg::harness {

/// What judging needs for one workload of a kernel in one dtype, and has learnt of its reference.
class Verifier {
 public:
  struct Code {
    ProjectCode& project;
    /// The reference, in the runtime that takes any shape, three times over: see Judge.
    Callable& reference;
    Callable& precise;
    Callable& probe;
  };
  /// Studies the reference at `maker.sizes_at(batch)`. Throws Fault if it does not run there.
  Verifier(const Code& code, const RunSettings& settings, const Workload& workload, DType dtype,
           std::optional<std::int64_t> batch, std::uint64_t seed);

  const RunSettings& settings;
  ProjectCode& project;
  InputMaker maker;
  Judge judge;
  SizeSpace space;
  std::uint64_t seed;
  /// The configured sizes, cut down until a few hundred trials are quick.
  Sizes working_sizes;
  /// For whoever wants to make them again, and takes them away.
  std::vector<Trial> agreed_trials;
  std::map<Check, Trial> failed_trials;
  /// In the runtime that takes any shape.
  std::vector<TrialTime> times;

  /// What making, calling and comparing these inputs takes, in the seconds of effort.hpp.
  [[nodiscard]] double seconds_for(const Inputs& inputs) const;

 private:
  /// Of one call.
  struct Cost {
    double bytes = 0;
    Effort effort;
  };

  Cost cost_at(const Sizes& sizes);
  void choose_working_sizes(const Sizes& configured);
  void find_written_state();
  void study();
  void find_random_results(Trial trial, const Outcome& first);

  Callable& reference_;
  Cost working_cost_;
};

}  // namespace kg::harness
