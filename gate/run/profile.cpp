#include <fmt/format.h>

#include "gate/build/workspace.hpp"
#include "gate/run/check.hpp"
#include "gate/run/plan.hpp"
#include "gate/run/profiler.hpp"
#include "gate/support/errors.hpp"
#include "gate/support/format.hpp"
#include "harness/process/waiting.hpp"
#include "harness/model/random.hpp"

namespace kg::run {
namespace {

namespace fs = std::filesystem;
using harness::Side;

fs::path numbered(const fs::path& file, std::size_t number) {
  return file.parent_path() /
         fmt::format("{}-{}{}", file.stem().string(), number, file.extension().string());
}

std::string explained(const std::string& kernel, const harness::Fault& fault) {
  std::string text = plain_text(fmt::format("kernel {} {}", kernel, fault.what()));
  for (const std::string& line : plain_lines(fault.log_tail)) text += "\n  | " + line;
  return text;
}

}  // namespace

std::vector<report::Profile> profile(const Request& request, Progress& progress,
                                     const std::optional<fs::path>& trace) {
  const harness::Heartbeat heartbeat([&] { progress.tick(); });
  const Plan plan = make_plan(request, true);
  const bool one_cell = plan.kernels.size() == 1 && plan.kernels.front().cells.size() == 1;
  harness::quieten_judge();
  build::Workspace workspace(request, progress);
  harness::InputRegion inputs;
  Profiler profiler;
  std::vector<report::Profile> profiles;
  for (const PlannedKernel& kernel : plan.kernels) {
    const config::Kernel& spec = kernel.spec;
    if (!spec.location.library.empty()) continue;
    try {
      const harness::BuiltTree site = workspace.build(Side::head, spec.location, spec.settings);
      harness::KernelWorkers workers(workspace.servers(), inputs, spec.settings, {site, site},
                                     spec.cases.front().workload);
      for (const PlannedCell& planned : kernel.cells) {
        const report::Cell cell = blank_cell(spec, planned);
        progress.begin("profiling " + cell.id, std::nullopt);
        harness::KernelCase subject(workers, spec.cases[planned.case_index].workload, planned.dtype,
                                    planned.batch,
                                    harness::derive(request.seed.value_or(0), cell.id));
        const fs::path file =
            !trace || one_cell ? trace.value_or("") : numbered(*trace, profiles.size() + 1);
        profiles.push_back(profiler.profile(subject, Side::head, planned.runtime, cell, file));
      }
    } catch (const harness::Fault& fault) {
      throw std::runtime_error(explained(spec.name, fault));
    }
  }
  if (profiles.empty()) {
    throw UsageError(
        "a native kernel has no ops for torch's profiler to see; use perf or nsys on it");
  }
  return profiles;
}

}  // namespace kg::run
