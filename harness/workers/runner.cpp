#include "harness/workers/runner.hpp"

#include <fmt/format.h>

#include "harness/process/machine.hpp"
#include "harness/process/waiting.hpp"
#include "harness/workers/origins.hpp"

namespace kg::harness {
namespace {

std::string binding_of(const Inputs& inputs, Runtime runtime) {
  std::string binding =
      fmt::format("{} {} {}", name_of(runtime), name_of(inputs.dtype), inputs.setup->identity);
  if (is_compiled(runtime)) {
    for (const auto& [name, size] : inputs.sizes) binding += fmt::format(" {}={}", name, size);
  }
  return binding;
}

}  // namespace

Runner::Runner(Servers& servers, InputRegion& inputs, const RunSettings& settings,
               LoadRequest request)
    : servers_(servers), inputs_(inputs), settings_(settings), request_(std::move(request)) {}

const Loaded& Runner::loaded() {
  if (!loaded_) worker();
  return loaded_.value();
}

Worker& Runner::worker() {
  if (current_) return *current_;
  const bool first = !loaded_;
  try {
    current_ = start_worker();
  } catch (const Fault& fault) {
    if (fault.kind != Fault::Kind::device_full || !make_room || !make_room(true)) throw;
    current_ = start_worker();
  }
  if (first) inspect();
  return current_.value();
}

Worker Runner::start_worker() {
  const Side side = site().side;
  if (imported_parent_) return imported_parent_->fork(side);
  if (make_room) make_room(false);
  Worker fresh = unloaded_worker();
  const Stopwatch clock;
  loaded_ = fresh.load(request_);
  if (clock.seconds() > kSlowStartSeconds && loaded_->forkable && can_fork()) {
    imported_parent_ = fresh;
    fresh = fresh.fork(side);
  }
  return fresh;
}

Worker Runner::unloaded_worker() {
  const auto as_worker = [this](std::shared_ptr<WorkerProcess> process) {
    return Worker(std::move(process), settings_, inputs_, results_);
  };
  const std::shared_ptr<WorkerProcess> server = servers_.serving(site(), settings_);
  if (!can_fork() || !site().location.library.empty()) return as_worker(server).fork(site().side);
  return servers_.imports().start(server, request_, as_worker, is_timed ? kSlowStartSeconds : 0);
}

void Runner::bind(const Inputs& inputs, Runtime runtime) {
  const std::string wanted = binding_of(inputs, runtime);
  if (current_ && binding_ == wanted) return;
  // A CUDA context takes a second to make, so there one worker serves many cells where it can.
  const bool reusable = binding_.empty() || (!can_fork() && inputs.setup->identity.empty());
  const bool warm = warm_parent_ && warm_binding_ == wanted;
  if (warm || !reusable) restart();
  if (is_compiled(runtime) && !current_ && !can_fork())
    servers_.preload_compiler(site(), settings_);
  if (warm) {
    current_ = warm_parent_->fork(site().side);
  } else {
    const std::string hints = request_.hints ? request_.hints() : "";
    with_worker([&](Worker& current) { current.bind(inputs, runtime, hints); });
  }
  binding_ = wanted;
  met_.clear();
  if (warm) met_.insert(inputs.sizes);
}

Block Runner::run(std::span<const Inputs> calls, Runtime runtime, const CallOptions& options) {
  for (;;) {
    try {
      bind(calls.front(), runtime);
      // On a GPU an eager call compiles and tunes too, at each new shape.
      const bool compiles =
          met_.insert(calls.front().sizes).second && (is_compiled(runtime) || !can_fork());
      return worker().run(calls, options,
                          compiles ? settings_.build_timeout : settings_.call_timeout);
    } catch (const Fault& fault) {
      retire();
      if (fault.kind != Fault::Kind::device_full || !make_room || !make_room(true)) throw;
    }
  }
}

Outcome Runner::call(const Inputs& inputs, Runtime runtime, const CallOptions& options) {
  return std::move(run({&inputs, 1}, runtime, options).calls.front());
}

std::optional<double> Runner::prepare(const Inputs& inputs, Runtime runtime) {
  if (warm_parent_ && warm_binding_ == binding_of(inputs, runtime)) return std::nullopt;
  if (is_compiled(runtime) && can_fork()) {
    servers_.preload_compiler(site(), settings_);
    retire();
  }
  const Stopwatch clock;
  double first_ns = call(inputs, runtime).host_ns;
  // The heap of a process that compiled is unlike that of one that read the cache.
  if (is_compiled(runtime) && can_fork() && inspect().compiler.compiled_cold) {
    retire();
    first_ns = call(inputs, runtime).host_ns;
  }
  const double seconds = clock.seconds();
  if (seconds <= kSlowStartSeconds || !can_fork()) return first_ns;
  const Stopwatch again;
  call(inputs, runtime);
  if (seconds <= kSlowStartSeconds + 2 * again.seconds()) return first_ns;
  fork_from_current(inputs, runtime);
  return std::nullopt;
}

bool Runner::fork_from_current(const Inputs& inputs, Runtime runtime) {
  if (!can_fork()) return false;
  const Stopwatch clock;
  call(inputs, runtime);
  const Seconds patience{2 + 10 * clock.seconds()};
  try {
    // A kernel with threads of its own hangs in a fork, and then starts afresh in each worker.
    Worker copy = worker().fork(site().side);
    copy.run({&inputs, 1}, {}, patience);
    warm_parent_ = std::exchange(current_, copy);
    warm_binding_ = binding_;
  } catch (const Fault&) {
    warm_parent_.reset();
  }
  return warm_parent_.has_value();
}

Status Runner::inspect() {
  return with_worker([&](Worker& current) {
    Status status = current.status();
    Status fresh = status;
    auto libraries = mapped_libraries(current.process().pid());
    std::erase_if(fresh.modules, [&](const auto& each) { return vetted_.contains(each.second); });
    std::erase_if(libraries, [&](const auto& each) { return vetted_.contains(each); });
    if (fresh.modules.empty() && libraries.empty()) return status;
    for (std::string& file : project_files(site(), fresh, libraries, servers_.library())) {
      files_.insert(std::move(file));
    }
    for (const auto& [name, file] : fresh.modules) vetted_.insert(file);
    vetted_.insert(libraries.begin(), libraries.end());
    return status;
  });
}

void Runner::kill() {
  if (current_) current_->process().kill();
}

void Runner::retire() {
  current_.reset();
  binding_.clear();
}

void Runner::restart() {
  if (current_ && !can_fork() && binding_.empty()) return;
  binding_.clear();
  if (current_ && !can_fork() && reloads_) {
    try {
      reloads_ = current_->reload();
    } catch (const Fault&) {
      // Such as a file that registers an operator, which can be done only once.
      reloads_ = false;
    }
    if (reloads_) return;
  }
  retire();
}

bool Runner::retire_parent() {
  retire();
  const bool had_one = warm_parent_ || imported_parent_;
  warm_parent_.reset();
  imported_parent_.reset();
  return had_one;
}

void Runner::reset() {
  retire_parent();
  results_.close();
}

}  // namespace kg::harness
