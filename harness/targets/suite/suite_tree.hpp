#pragma once

#include <functional>

#include "harness/model/kernel_spec.hpp"
#include "harness/process/command.hpp"
#include "harness/process/files.hpp"
#include "harness/workers/built_tree.hpp"

namespace kg::harness {

/// What differs from pair to pair, and is the same for both sides of one.
struct Placement {
  /// Moves the stack, which some harnesses would keep at one address, and seeds Python's hashes.
  std::uint64_t layout = 0;
  /// Cores differ in speed from moment to moment. Empty: any.
  std::vector<int> cores;
};

/// So many of the cores that the gate may use, or none if `count` is unset.
std::vector<int> some_cores(std::optional<int> count);

inline constexpr std::size_t kOutputPieceBytes = std::size_t{64} << 10;

/// A built tree, and the way to run a suite's commands in it.
class SuiteTree {
 public:
  /// `library` holds the plug-in for pytest.
  SuiteTree(BuiltTree site, const RunSettings& settings, std::filesystem::path library,
            bool offline);

  /// The shell command, with `flags` after it.
  [[nodiscard]] Command command(const std::string& script, const std::vector<std::string>& flags,
                                const Placement& placement) const;
  /// For a run of so many benchmarks.
  [[nodiscard]] double seconds_for(std::size_t benchmarks) const;
  /// Throws Fault unless it exits with 0. Only the end of its log is kept.
  Completed run_well(const Command& command, double seconds) const;
  /// Likewise, but hands its output to `read` in pieces, and keeps none. Gives the end of its log.
  std::string run_reading(const Command& command, double seconds,
                          const std::function<void(std::string_view)>& read) const;
  /// What the command says to `--help`, however it ends.
  [[nodiscard]] std::string help(const std::string& script, const Placement& placement) const;
  /// Where a run may leave its results. No such file is there.
  [[nodiscard]] std::filesystem::path fresh_file() const;

  [[nodiscard]] const BuiltTree& site() const { return site_; }
  [[nodiscard]] const RunSettings& settings() const { return settings_; }
  [[nodiscard]] const std::filesystem::path& library() const { return library_; }

 private:
  BuiltTree site_;
  const RunSettings& settings_;
  std::filesystem::path library_;
  Command blank_;
};

/// How long a run may take whose benchmarks the gate cannot see one by one.
class RunLimit {
 public:
  /// Of a run of the whole suite. Only the first counts, which is base's.
  void learn(double seconds) { first_ = first_.value_or(seconds); }
  [[nodiscard]] double seconds(const SuiteTree& tree, std::size_t benchmarks) const;

 private:
  std::optional<double> first_;
};

}  // namespace kg::harness
