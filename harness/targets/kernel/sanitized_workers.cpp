#include "harness/targets/kernel/sanitized_workers.hpp"

#include <fmt/format.h>

#include "harness/process/sanitizer_log.hpp"
#include "harness/workers/forked_workers.hpp"

namespace kg::harness {
namespace {

/// A crash is left to the worker's own handler: the sanitizer's may loop for ever where addresses
/// are more random than it expects. Containers and leaks cannot be judged beside code that was
/// built without it.
constexpr const char* kAddressOptions =
    "halt_on_error=0:handle_segv=0:detect_leaks=0:detect_container_overflow=0:"
    "detect_odr_violation=0:allocator_may_return_null=1:detect_stack_use_after_return=1:"
    "quarantine_size_mb=32:allow_addr2line=1:color=never";
constexpr const char* kBehaviourOptions =
    "halt_on_error=0:print_stacktrace=1:print_summary=1:report_error_type=1:color=never";

}  // namespace

bool SanitizedWorkers::applies() const {
  return !workers_.sites().head.location.library.empty() &&
         workers_.settings().device == Device::cpu;
}

std::optional<std::string> SanitizedWorkers::obstacle(Side side) {
  Build& build = builds_[side];
  if (build.runner || build.obstacle) return build.obstacle;
  try {
    const SanitizedTree built = workers_.build_sanitized(workers_.sites()[side].side);
    build.settings = workers_.settings();
    Environment& environment = build.settings.env;
    environment["LD_PRELOAD"] = built.runtime;
    environment["ASAN_OPTIONS"] = kAddressOptions;
    environment["UBSAN_OPTIONS"] = kBehaviourOptions;
    build.runner = std::make_unique<ForkedWorkers>(workers_.spawner(build.settings), build.settings,
                                                   LoadRequest{.site = built.site});
    build.runner->loaded();
  } catch (const Fault& fault) {
    if (!fault.is_the_sides()) throw;
    build.obstacle = fmt::format("with sanitizers {} {}", name_of(side), fault.what());
  }
  return build.obstacle;
}

Sanitized::Run SanitizedWorkers::call(Side side, const Inputs& inputs) {
  Runner& runner = *builds_[side].runner;
  Run run;
  // Held here, since a fault ends the worker.
  std::shared_ptr<WorkerProcess> process;
  try {
    runner.bind(inputs, Runtime::libtorch);
    process = runner.worker().process().shared_from_this();
    runner.call(inputs, Runtime::libtorch, {.discard = true});
  } catch (const Fault& fault) {
    if (!fault.is_the_sides()) throw;
    run.trouble = fault.what();
  }
  const std::string tree = runner.site().tree.string() + "/";
  for (SanitizerReport& report : sanitizer_reports(process ? process->take_log() : "")) {
    for (std::size_t at = 0; (at = report.text.find(tree)) != std::string::npos;) {
      report.text.erase(at, tree.size());
    }
    run.reports.push_back({std::move(report.kind), std::move(report.text)});
  }
  return run;
}

}  // namespace kg::harness
