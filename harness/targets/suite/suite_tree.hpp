#pragma once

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
  /// Throws Fault unless it exits with 0.
  Completed run_well(const Command& command, const RunOptions& options) const;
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

}  // namespace kg::harness
