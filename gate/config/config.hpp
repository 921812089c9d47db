#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gate/report/report.hpp"
#include "harness/model/kernel_spec.hpp"
#include "harness/model/suite_spec.hpp"

namespace kg::config {

inline constexpr const char* kFileName = "kernelgate.yml";
inline constexpr std::size_t kMaxFileBytes = std::size_t{1} << 20;
inline constexpr std::size_t kMaxCells = 2000;
/// The input that holds a case's `before:`. The worker makes those calls, and does not pass it on.
inline constexpr const char* kEarlierCalls = "$before";

struct Case {
  harness::Workload workload;
  /// Empty where there is no batch: the workload never names it, or it is in the KernelBench form
  /// (no `inputs`, no `generator`) and no `batch_sizes` were given. A generator has a batch.
  std::vector<std::int64_t> batch_sizes;
  bool timed = true;
  bool operator==(const Case&) const = default;
};

struct Thresholds {
  double noise_band = 0.02;
  double confidence = 0.95;
  bool fail_on_undecided = false;
  /// Unset: see max_doubt_of().
  std::optional<double> max_doubt;
  double max_memory_increase = 0.10;
  /// Less growth than this never fails. No config sets it.
  std::uint64_t noticeable_bytes = 1 << 20;
  /// Of the import and the first call together. Unset: they are only shown.
  std::optional<harness::Seconds> max_startup_increase;
  /// If not, a cell whose time is only a call's overhead fails only on a cliff.
  bool fail_on_overhead = true;
  /// For sampling. A top-level budget is shared by all kernels that have none of their own.
  std::optional<harness::Seconds> own_time_budget;
  bool operator==(const Thresholds&) const = default;
};

struct Band {
  std::string pattern;
  double noise_band = 0;
  bool operator==(const Band&) const = default;
};

struct Suite {
  harness::SuiteSpec spec;
  /// The first that fits a benchmark's name counts.
  std::vector<Band> bands;
  bool operator==(const Suite&) const = default;
};

/// One kernel or suite, with the top-level settings and the defaults filled in.
struct Kernel {
  std::string name;
  harness::Location location;
  harness::RunSettings settings;
  /// Never empty.
  std::vector<Case> cases;
  std::vector<harness::Runtime> runtimes;
  std::vector<harness::DType> dtypes;
  Thresholds thresholds;
  /// Globs, as GitHub or GitLab would read them. Empty: every change counts.
  std::vector<std::string> paths;
  /// Leave untimed the cells that the change cannot reach.
  bool skip_unchanged = false;
  std::optional<report::CostBasis> cost;
  /// Set for an entry of `suites:`, whose cells are known only once it is built.
  std::optional<Suite> suite;
  /// Whether it does not say how it is built, not even with `build: []`.
  bool omits_build = false;
  bool operator==(const Kernel&) const = default;
};

/// Where kernels come from that no config names: the calls that a command makes of changed code.
struct Calls {
  /// For a shell. Empty: none.
  std::string command;
  /// For watching it.
  harness::Seconds budget{300};
  /// The top level's settings, which such kernels take.
  Kernel settings{.runtimes = {harness::Runtime::pytorch_eager}};
  bool operator==(const Calls&) const = default;
};

struct Config {
  std::vector<Kernel> kernels;
  harness::Seconds time_budget{300};
  Calls calls;
  bool fail_on_uncovered = false;
  /// Globs of the files whose changes ought to run. Empty: all but tests.
  std::vector<std::string> coverage_paths;
  bool operator==(const Config&) const = default;
};

/// Throws UsageError, as `origin:line:column: cause; mend`.
Config parse(std::string_view text, const std::string& origin);

/// The command line's filters. Runtimes, dtypes and batch sizes replace the config's lists.
struct Selection {
  std::vector<std::string> kernels;
  std::vector<std::string> runtimes;
  std::vector<std::string> dtypes;
  std::vector<std::string> batch_sizes;
  std::optional<std::string> time_budget;
  std::optional<std::string> calls_budget;
};

/// Its `kernels`, where each that is not among `known` is read as a list, parted by commas.
std::vector<std::string> names_in(const Selection& selection,
                                  const std::vector<std::string>& known);

/// Applies all of the selection but `kernels`, which may name a kernel of the other side's config.
/// Throws UsageError on a bad value, or when the result is past a limit.
Config overridden(Config config, const Selection& selection);

double noise_band_of(const Kernel& kernel, std::string_view case_name);
/// The largest slowdown that a passing cell with this band may leave open.
double max_doubt_of(const Thresholds& thresholds, double noise_band);

/// What head's config would change if it were obeyed, a line each, for kernels that both have.
std::vector<std::string> differences(const Config& base, const Config& head);

/// `; did you mean "x"?` for the nearest of `names`, or else a list of them.
std::string suggestion(std::string_view given, const std::vector<std::string>& names);

}  // namespace kg::config
