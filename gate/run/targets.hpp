#pragma once

#include "gate/run/plan.hpp"
#include "gate/run/workshop.hpp"
#include "gate/support/progress.hpp"
#include "harness/targets/target.hpp"

namespace kg::run {

/// Makes the target for each entry of a plan, and holds the trees and servers that they share.
/// It must outlive them.
class Targets {
 public:
  Targets(const Request& request, const Plan& plan, Progress& progress);
  Targets(const Targets&) = delete;
  Targets& operator=(const Targets&) = delete;
  ~Targets();

  std::unique_ptr<harness::Target> make(const PlannedEntry& kernel, std::uint64_t seed);
  /// Before any is made. `saves` is where failing trials go, if anywhere.
  void retrace(harness::Watch watch, std::filesystem::path saves);
  Workshop workshop(std::uint64_t seed);

  /// The files that kernels saw as Git LFS pointers.
  [[nodiscard]] std::vector<std::string> pointers(bool changed_only) const;

 private:
  struct Shared;
  std::unique_ptr<Shared> shared_;
};

}  // namespace kg::run
