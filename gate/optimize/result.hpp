#pragma once

#include <optional>
#include <string>

#include "gate/optimize/loop.hpp"

namespace kg::optimize {

struct Branch {
  std::string name;
  std::string commit;
  /// Against the original, as `git diff` shows it.
  std::string diff;
};

/// Everything that a run has to say.
struct Result {
  RunIdentity identity;
  std::string run_id;
  std::filesystem::path log;
  Outcome outcome;
  /// There is one exactly when the outcome has a winner.
  std::optional<Branch> branch;
  std::optional<std::string> pull_request;
};

/// The published figure, or that there is none, in one sentence.
std::string headline_of(const Outcome& outcome);
/// `Make kernels/attention.py 4.21x faster`
std::string title_of(const std::string& file, const MeanSpeedup& speedup);

std::string to_terminal(const Result& result, bool colour);
std::string to_json(const Result& result);
/// A pull request's description, for a result with a winner. `audit` is the byte audit's finding.
std::string to_markdown(const Result& result, const std::string& audit);

}  // namespace kg::optimize
