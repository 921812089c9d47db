#pragma once

#include "harness/trials/input_maker.hpp"
#include "harness/trials/judge.hpp"
#include "harness/trials/size_space.hpp"

namespace kg::harness {

/// One workload of a kernel in one dtype, and what has been learnt about its reference.
class Subject {
 public:
  /// Studies the reference at `sizes_at(batch)`. Throws Fault if it does not run there.
  Subject(Crew& crew, const Workload& workload, DType dtype, std::optional<std::int64_t> batch,
          std::uint64_t seed);

  /// What the reference gives, with base in `runtime` unless the config names another.
  Outcome expected(const Inputs& inputs, Runtime runtime);

  Crew& crew;
  InputMaker maker;
  Judge judge;
  SizeSpace space;
  std::uint64_t seed;
  /// The configured sizes, cut down until a hundred trials are quick.
  Sizes working_sizes;
  /// Whether any input differs from one seed to the next.
  bool inputs_vary = true;

 private:
  void choose_working_sizes(const Sizes& configured);
  void study();
};

}  // namespace kg::harness
