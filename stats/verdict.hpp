#pragma once

#include <memory>
#include <optional>

#include "stats/samples.hpp"

namespace kg::stats {

struct Policy {
  double noise_band = 0.02;
  double confidence = 0.95;
  /// Timed cells in the whole run, over all shards: they share one allowance of false alarms.
  int cells = 1;
  /// The largest slowdown that a cell may leave open, and yet be let go.
  double max_doubt = 0.25;
  /// Never give up on an undecided cell: for `on_undecided: fail`.
  bool must_decide = false;
  /// Whether to work out `pairs_to_settle`, which costs as much as the rest of an estimate.
  bool forecasts = true;
};

enum class Verdict { faster, same, slower, undecided };

/// What the sampling loop should do with a cell next.
enum class Advice {
  sample,   ///< more pairs
  confirm,  ///< more pairs, of a new generation: it looks slower, on one generation's word alone
  stop,
};

/// What keeps a cell that is not `slower` from passing.
enum class Doubt { none, likely_slower, too_wide };

struct Estimate {
  Verdict verdict = Verdict::undecided;
  Doubt doubt = Doubt::none;
  Advice advice = Advice::sample;
  /// Typical mean time per call. Their ratio is `speedup`.
  double base_ns = 0;
  double head_ns = 0;
  double speedup = 1;
  /// The central interval that covers the truth `confidence` of the time, early stopping included.
  double speedup_low = 1;
  double speedup_high = 1;
  double p_faster = 0;
  double p_slower = 0;
  /// The scatter of one pair's log ratio.
  double pair_noise = 0;
  /// Whether occasional slow calls, which a median hides, moved the estimate.
  bool tail_matters = false;
  /// For an undecided cell: further pairs that would probably settle it, if any number would.
  std::optional<int> pairs_to_settle;
};

/// The evidence on one cell, as it comes in.
class Evidence {
 public:
  explicit Evidence(const Policy& policy);
  Evidence(Evidence&&) noexcept;
  Evidence& operator=(Evidence&&) noexcept;
  ~Evidence();

  void add(const Pair& pair);
  /// Needs at least one pair.
  [[nodiscard]] Estimate estimate() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// The smallest slowdown, as a fraction, that `pairs` pairs of this noise find nine times in ten.
double resolvable_slowdown(const Policy& policy, double pair_noise, int pairs);

}  // namespace kg::stats
