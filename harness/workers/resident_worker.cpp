#include "harness/workers/resident_worker.hpp"

namespace kg::harness {

ResidentWorker::ResidentWorker(std::unique_ptr<Spawner> spawner, const RunSettings& settings,
                               LoadRequest request, MakeRoom make_room)
    : Runner(std::move(spawner), settings, std::move(request)), make_room_(std::move(make_room)) {}

template <typename Attempt>
auto ResidentWorker::with_room(Attempt attempt) {
  for (;;) {
    try {
      return attempt();
    } catch (const Fault& fault) {
      if (fault.kind != Fault::Kind::device_full || !make_room_(true)) throw;
    }
  }
}

std::unique_ptr<Worker> ResidentWorker::start_worker() {
  return with_room([&] {
    make_room_(false);
    std::unique_ptr<Worker> fresh = spawner_->blank(site());
    load(*fresh);
    return fresh;
  });
}

void ResidentWorker::rebind(const Inputs& inputs, Runtime runtime) {
  // A kernel may keep what it derives from its weights.
  if (!inputs.setup->identity.empty()) restart();
  if (is_compiled(runtime) && !current_) spawner_->preload_compiler(site());
  bind_current(inputs, runtime);
}

Block ResidentWorker::run(std::span<const Inputs> calls, Runtime runtime,
                          const CallOptions& options) {
  // An eager call compiles and tunes too, at each new shape.
  return with_room([&] { return run_once(calls, runtime, options, true); });
}

void ResidentWorker::restart() {
  if (binding_.empty()) return;
  binding_.clear();
  try {
    reloads_ = reloads_ && current_->reload();
  } catch (const Fault&) {
    // Such as a file that registers an operator, which can be done only once.
    reloads_ = false;
  }
  if (!reloads_) retire();
}

bool ResidentWorker::retire_parent() {
  retire();
  return false;
}

}  // namespace kg::harness
