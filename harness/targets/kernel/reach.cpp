#include "harness/targets/kernel/reach.hpp"

#include <algorithm>

#include "harness/process/machine.hpp"

namespace kg::harness {
namespace {

/// A call's code is followed down every branch, but the files and libraries that it loads are known
/// only once it has.
constexpr int kMostTracedCalls = 12;
constexpr double kTracedNanoseconds = 20e6;
constexpr double kLongTracedCallNanoseconds = 1e9;

void call_traced(Runner& runner, const std::function<Inputs()>& fresh_inputs, int& calls) {
  const Runtime runtime = KernelWorkers::plain_runtime(runner);
  const auto call = [&] { return runner.call(fresh_inputs(), runtime, {.discard = true}).ns; };
  // The side that goes second makes as many.
  if (calls > 0) {
    for (int made = 0; made < calls; ++made) call();
    return;
  }
  calls = 1;
  if (call() > kLongTracedCallNanoseconds) return;
  for (double ns = 0; calls < kMostTracedCalls && ns < kTracedNanoseconds; ++calls) ns += call();
}

}  // namespace

std::optional<std::string> reach_of(TreeChange& change, KernelWorkers& workers,
                                    const std::function<Inputs()>& fresh_inputs, bool compiled) {
  if (auto found = change.reaching_any(workers.sites())) return found;
  std::optional<std::string> found;
  try {
    PerSide<TreeUsage> used;
    const PerSide<Runner*> runners = workers.tracers(change.python_files());
    int calls = 0;
    for (const Side side : kSides) {
      Runner& runner = *runners[side];
      // A copy, so that both sides get the same values.
      call_traced(runner, std::function(fresh_inputs), calls);
      if (runner.site().location.library.empty()) {
        used[side] = runner.with_worker([&](Worker& worker) { return worker.usage(compiled); });
      }
      used[side].libraries = mapped_libraries(runner.worker().process().pid());
    }
    found = change.reaching(workers.sites(), used);
  } catch (const Fault& fault) {
    found = std::string("code that cannot be traced: it ") + fault.what();
  }
  // Tracers go on from cell to cell, and remember all that they have seen.
  if (found) workers.drop_tracers();
  return found;
}

std::optional<std::string> reach_by_files(TreeChange& change, KernelWorkers& workers) {
  if (auto found = change.reaching_any(workers.sites())) return found;
  PerSide<TreeUsage> used;
  for (const Side side : kSides) used[side].sources = workers.side(side).files();
  return change.reaching(workers.sites(), used);
}

}  // namespace kg::harness
