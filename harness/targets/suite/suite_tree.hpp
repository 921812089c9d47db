#pragma once

#include <sched.h>

#include "harness/model/kernel_spec.hpp"
#include "harness/process/command.hpp"
#include "harness/workers/built_tree.hpp"

namespace kg::harness {

/// A built tree, and the way to run a suite's commands in it.
class SuiteTree {
 public:
  /// `library` holds the plug-in for pytest.
  SuiteTree(BuiltTree site, const RunSettings& settings, std::filesystem::path library,
            bool offline);

  /// The shell command, with `flags` after it. `layout` moves the stack, which some harnesses
  /// would otherwise keep at one address for ever, and seeds Python's hashes.
  [[nodiscard]] Command command(const std::string& script, const std::vector<std::string>& flags,
                                std::uint64_t layout) const;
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

/// Empty if there is no such file.
std::string contents_of(const std::filesystem::path& file);

/// While it lives, new processes get only so many cores, and all get the same ones. Cores differ in
/// speed from moment to moment.
class SameCores {
 public:
  explicit SameCores(std::optional<int> count);
  SameCores(const SameCores&) = delete;
  SameCores& operator=(const SameCores&) = delete;
  ~SameCores();

 private:
  cpu_set_t before_{};
  bool narrowed_ = false;
};

}  // namespace kg::harness
