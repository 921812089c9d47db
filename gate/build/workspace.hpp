#pragma once

#include <map>
#include <optional>
#include <set>

#include "gate/build/cache.hpp"
#include "gate/build/kept_builds.hpp"
#include "gate/git/export.hpp"
#include "gate/request/request.hpp"
#include "gate/support/progress.hpp"
#include "harness/workers/servers.hpp"

namespace kg::build {

/// Both sides' private trees, and the servers that run kernels from them.
class Workspace {
 public:
  /// Only one that is made before any of the change's code has run may use kept builds.
  enum class Builds { afresh, kept };
  Workspace(const run::Request& request, Progress& progress, Builds builds = Builds::afresh);

  /// Has the files in Git LFS that these match filled in. It must come before any export.
  void need(git::Patterns patterns) { needed_.push_back(std::move(patterns)); }
  /// Has each of head's trees say which of these files its build command opened.
  void watch(std::set<std::string> sources) { sources_ = std::move(sources); }
  [[nodiscard]] const git::Pointers& pointers(harness::Side side) const { return pointers_[side]; }

  /// Exports it the first time. Each different build has its own, and so does no build at all.
  std::filesystem::path tree(harness::Side side, std::size_t number = 0);
  /// Starts the kernel's server, so that it imports torch while the trees are being made.
  void start_early(const harness::Location& location, const harness::RunSettings& settings);
  /// Runs the location's build command, unless the same build has run before. Throws Fault.
  harness::BuiltTree build(harness::Side side, const harness::Location& location,
                           const harness::RunSettings& settings);
  /// When its build commands have run.
  [[nodiscard]] const std::vector<harness::Stretch>& stretches() const { return stretches_; }

  /// The files that may differ between the sides.
  [[nodiscard]] std::vector<std::string> changed_files() const;

  [[nodiscard]] const Cache& cache() const { return cache_; }
  harness::Servers& servers() { return servers_; }

 private:
  struct Build {
    std::size_t tree = 0;
    bool done = false;
    std::optional<harness::Fault> fault;
    std::set<std::string> read;
  };

  /// Gives the fault, if it fails.
  std::optional<harness::Fault> run_build(harness::Side side, const KeptBuilds::Order& order,
                                          const harness::RunSettings& settings);
  [[nodiscard]] std::filesystem::path path_of(harness::Side side, std::size_t tree) const;
  harness::BuiltTree site_of(harness::Side side, const harness::Location& location,
                             std::size_t tree) const;

  const run::Request& request_;
  Progress& progress_;
  Cache cache_;
  KeptBuilds kept_;
  /// A kept build may hold its own path, so this is the same in each run that has them.
  harness::Scratch scratch_;
  /// Each holds a side's trees. `base` and `head` are equally long, and so are the sides' paths.
  harness::PerSide<std::filesystem::path> trees_;
  std::vector<git::Patterns> needed_;
  std::set<std::string> sources_;
  harness::PerSide<git::Pointers> pointers_;
  harness::PerSide<std::map<std::string, Build>> builds_;
  std::vector<harness::Stretch> stretches_;
  std::set<std::filesystem::path> exported_;
  harness::Servers servers_;
};

}  // namespace kg::build
