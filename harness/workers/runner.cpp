#include "harness/workers/runner.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kg::harness {

Runner::Runner(std::unique_ptr<Spawner> spawner, const RunSettings& settings, LoadRequest request)
    : spawner_(std::move(spawner)), request_(std::move(request)), settings_(settings) {}

std::string Runner::binding_of(const Inputs& inputs, Runtime runtime) {
  std::string binding =
      fmt::format("{} {} {}", name_of(runtime), name_of(inputs.dtype), inputs.setup->identity);
  if (is_compiled(runtime)) {
    for (const auto& [name, size] : inputs.sizes) binding += fmt::format(" {}={}", name, size);
  }
  return binding;
}

const Loaded& Runner::loaded() {
  if (!loaded_) worker();
  return loaded_.value();
}

const Loaded& Runner::load(Worker& fresh) {
  loaded_ = fresh.load(request_);
  return *loaded_;
}

Worker& Runner::worker() {
  if (current_) return *current_;
  const bool first = !loaded_;
  current_ = start_worker();
  if (first) inspect();
  return *current_;
}

void Runner::bind(const Inputs& inputs, Runtime runtime) {
  std::string wanted = binding_of(inputs, runtime);
  if (current_ && binding_ == wanted) return;
  met_.clear();
  rebind(inputs, runtime);
  binding_ = std::move(wanted);
}

void Runner::bind_current(const Inputs& inputs, Runtime runtime) {
  const std::string hints = request_.hints ? request_.hints() : "";
  with_worker([&](Worker& current) {
    const double began = spawner_->seconds();
    current.bind(inputs, runtime, hints);
    constructing_ns_ = (spawner_->seconds() - began) * 1e9;
  });
}

Block Runner::run_once(std::span<const Inputs> calls, Runtime runtime, const CallOptions& options,
                       bool may_compile) {
  try {
    bind(calls.front(), runtime);
    const bool compiles = met_.insert(calls.front().sizes).second && may_compile;
    Block block =
        worker().run(calls, options, compiles ? settings_.build_timeout : settings_.call_timeout);
    interprets_ =
        interprets_.value_or(false) || std::ranges::any_of(block.calls, &Outcome::interpreted);
    if (const auto ns = std::exchange(constructing_ns_, std::nullopt); ns && !block.calls.empty()) {
      startup_ = {loaded().import_ns, *ns + block.calls.front().host_ns};
    }
    return block;
  } catch (const Fault&) {
    retire();
    throw;
  }
}

Outcome Runner::call(const Inputs& inputs, Runtime runtime, const CallOptions& options) {
  return std::move(run({&inputs, 1}, runtime, options).calls.front());
}

Status Runner::inspect() {
  return with_worker([&](Worker& current) {
    Status status = current.status();
    for (std::string& file : spawner_->vet(current, status, site())) files_.insert(std::move(file));
    return status;
  });
}

void Runner::kill() {
  if (current_) current_->process().kill();
}

void Runner::retire() {
  current_.reset();
  constructing_ns_.reset();
  binding_.clear();
}

void Runner::reset() {
  retire_parent();
  spawner_->release();
}

}  // namespace kg::harness
