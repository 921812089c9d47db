#include "harness/workers/forked_workers.hpp"

namespace kg::harness {

std::unique_ptr<Worker> ForkedWorkers::start_worker() {
  if (!imported_parent_) {
    std::unique_ptr<Worker> fresh =
        site().location.library.empty()
            ? spawner_->imported(request_, is_timed_ ? kSlowStartSeconds : 0)
            : spawner_->blank(site());
    const double began = spawner_->seconds();
    if (!load(*fresh).forkable || spawner_->seconds() - began <= kSlowStartSeconds) return fresh;
    imported_parent_ = std::move(fresh);
  }
  return spawner_->fork(*imported_parent_, site().side);
}

bool ForkedWorkers::starts_warm(const Inputs& inputs, Runtime runtime) const {
  return warm_parent_ && warm_binding_ == binding_of(inputs, runtime);
}

void ForkedWorkers::rebind(const Inputs& inputs, Runtime runtime) {
  if (starts_warm(inputs, runtime)) {
    retire();
    current_ = spawner_->fork(*warm_parent_, site().side);
    met_.insert(inputs.sizes);
    return;
  }
  if (!binding_.empty()) retire();
  bind_current(inputs, runtime);
}

std::optional<double> ForkedWorkers::prepare(const Inputs& inputs, Runtime runtime) {
  if (starts_warm(inputs, runtime)) return std::nullopt;
  if (is_compiled(runtime)) {
    spawner_->preload_compiler(site());
    retire();
  }
  const double began = spawner_->seconds();
  double first_ns = call(inputs, runtime).host_ns;
  // The heap of a process that compiled is unlike that of one that read the cache.
  if (is_compiled(runtime) && inspect().compiler.compiled_cold) {
    retire();
    first_ns = call(inputs, runtime).host_ns;
  }
  const double ready = spawner_->seconds();
  if (ready - began <= kSlowStartSeconds) return first_ns;
  call(inputs, runtime);
  if (ready - began <= kSlowStartSeconds + 2 * (spawner_->seconds() - ready)) return first_ns;
  fork_from_current(inputs, runtime);
  return std::nullopt;
}

bool ForkedWorkers::fork_from_current(const Inputs& inputs, Runtime runtime) {
  const double began = spawner_->seconds();
  call(inputs, runtime);
  const Seconds patience{2 + 10 * (spawner_->seconds() - began)};
  try {
    // A kernel with threads of its own hangs in a fork, and then starts afresh in each worker.
    std::unique_ptr<Worker> copy = spawner_->fork(worker(), site().side);
    copy->run({&inputs, 1}, {}, patience);
    warm_parent_ = std::exchange(current_, std::move(copy));
    warm_binding_ = binding_;
  } catch (const Fault&) {
    warm_parent_.reset();
  }
  return warm_parent_ != nullptr;
}

void ForkedWorkers::retire_for_timing() {
  retire();
  is_timed_ = true;
}

bool ForkedWorkers::retire_parent() {
  retire();
  const bool had_one = warm_parent_ || imported_parent_;
  warm_parent_.reset();
  imported_parent_.reset();
  return had_one;
}

}  // namespace kg::harness
