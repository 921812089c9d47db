#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "gate/optimize/baseline.hpp"
#include "gate/optimize/decision.hpp"
#include "gate/optimize/model.hpp"
#include "gate/optimize/run_log.hpp"

namespace kg::optimize {

inline constexpr int kMaxRewrites = 100;

/// The slow and the costly steps. Each is taken only if the log lacks its result.
struct Steps {
  std::function<std::vector<report::Profile>(const run::Request&)> profile;
  std::function<std::string(int rewrite, const Prompt&, const OnFailedCall&)> ask;
  std::function<report::Report(const run::Request&)> check;
  /// Hears each decision, as a line of text, as soon as it is made.
  std::function<void(const std::string&)> announce;
  /// Verifies the original against itself, for what the first prompt says of the machine.
  std::function<report::Report(const run::Request&)> survey;
};

struct Winner {
  int rewrite = 0;
  /// Against the original, on samples that had no part in choosing it.
  report::Report report;
  MeanSpeedup speedup;
  /// What the model said of each rewrite that led to it, a line each.
  std::vector<std::string> explanation;
  /// As the model was told them.
  std::string shapes;
};

struct Outcome {
  /// In order. Each speedup is against the best version before that rewrite.
  std::vector<Decision> rewrites;
  std::optional<Winner> winner;
  Tokens tokens;
  /// Why the search ended early, or empty.
  std::string refusal;
};

/// Asks for up to `budget` rewrites, keeps or reverts each, and measures the winner again.
/// Goes on from wherever the log ends.
Outcome search(const Baseline& baseline, int budget, const Steps& steps, RunLog& log);

}  // namespace kg::optimize
