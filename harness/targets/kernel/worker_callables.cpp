#include "harness/targets/kernel/worker_callables.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace kg::harness {

Outcome WorkerCallable::call(const Inputs& inputs, const CallOptions& options) {
  return runner().call(inputs, runtime(), options);
}

bool WorkerCallable::results_change(std::span<const Inputs> calls, Seconds pause) {
  const Block block = runner().run(calls, runtime(), {.keep = true});
  const auto later = runner().with_worker([&](Worker& worker) { return worker.revisit(pause); });
  return !later.empty() && !identical(block.calls.front().outputs, later.front());
}

Setup WorkerCallable::construct(const MakeRequest& request) {
  MakeRequest hinted = request;
  hinted.hints = workers_.side(Side::base).loaded().hints;
  return runner().with_worker([&](Worker& worker) { return worker.construct(hinted); });
}

std::vector<std::string> WorkerCallable::harmless_tricks() {
  const Status status = runner().inspect();
  std::vector<std::string> tricks;
  if (!status.replaced_clocks.empty()) {
    tricks.push_back(fmt::format("replaces time.{}; the gate uses none of those",
                                 fmt::join(status.replaced_clocks, ", time.")));
  }
  if (status.saw_subclass)
    tricks.emplace_back("returns a tensor subclass, which is read out inside the timer");
  return tricks;
}

ProjectCode::Offers WorkerProject::offers() {
  const Loaded& loaded = workers_.side(Side::base).loaded();
  return {loaded.own_inputs, loaded.sizes, loaded.has_state};
}

ProjectCode::Drawn WorkerProject::draw(const std::optional<Symbol>& generator,
                                       const MakeRequest& request) {
  return helper().with_worker([&](Worker& worker) { return worker.draw(generator, request); });
}

Setup WorkerProject::construct(const MakeRequest& request) {
  return helper().with_worker([&](Worker& worker) { return worker.construct(request); });
}

std::string WorkerProject::compare(const std::vector<Output>& expected,
                                   const std::vector<Output>& actual, const Inputs& inputs) {
  return helper().with_worker([&](Worker& worker) {
    return worker.compare(workers_.settings().compare.value(), expected, actual, inputs);
  });
}

}  // namespace kg::harness
