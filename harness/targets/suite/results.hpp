#pragma once

#include <functional>
#include <set>
#include <span>

#include "harness/model/kernel_spec.hpp"
#include "harness/targets/suite/reading.hpp"

namespace kg::harness {

/// Each line is about one leaf, at the first call where it applies.
struct ResultComparison {
  using LinesByPath = std::map<std::string, std::string>;
  LinesByPath differences;
  /// Those of them that the other side lacks.
  std::set<std::string> missing;
  /// Neither equal nor different.
  LinesByPath uncompared;
  int equal = 0;
};

/// Call by call, as far as both go.
ResultComparison compare_results(std::span<const ResultLeaves> expected,
                                 std::span<const ResultLeaves> actual, const RunSettings& settings);

/// A benchmark that ran on both sides.
struct BenchmarkReadings {
  std::string name;
  const Reading* base = nullptr;
  const Reading* head = nullptr;
  /// If not, each side ran its own version of it, and a difference may be meant.
  bool must_agree = true;
};

struct ResultJudgement {
  /// Those whose every leaf was compared, and is equal.
  std::set<std::string> equal;
  /// What differs, by benchmark.
  std::map<std::string, std::vector<std::string>> wrong;
  /// They name every other benchmark, and say what was not compared.
  std::vector<std::string> notes;
};

/// `repeat_base` makes base's run again, exactly. A leaf that differs there too, such as a time of
/// day, says nothing of head.
ResultJudgement judge_results(std::span<const BenchmarkReadings> pairs, const RunSettings& settings,
                              const std::function<Readings()>& repeat_base);

/// What a reader should know of how the two sides' times were read.
std::vector<std::string> remarks_on(const Readings& base, const Readings& head);

}  // namespace kg::harness
