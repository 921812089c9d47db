#include <fmt/format.h>

#include "gate/run/cell_profile.hpp"
#include "gate/run/check.hpp"
#include "gate/run/plan.hpp"
#include "gate/run/targets.hpp"
#include "gate/support/errors.hpp"
#include "gate/support/format.hpp"
#include "harness/process/waiting.hpp"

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
  const bool one_cell = plan.entries.size() == 1 && plan.entries.front().cells.size() == 1;
  Targets targets(request, plan, progress);
  std::vector<report::Profile> profiles;
  for (const PlannedEntry& kernel : plan.entries) {
    const config::Kernel& spec = kernel.spec;
    if (!kernel.has_ops) continue;
    const auto target = targets.make(kernel, request.seed.value_or(0));
    try {
      const auto cells = target->prepare({.alone = Side::head}).cells;
      for (std::size_t index = 0; index < cells.size(); ++index) {
        const report::Cell cell = blank_cell(spec, cells[index].name);
        progress.begin("profiling " + cell.id, std::nullopt);
        const fs::path file =
            !trace || one_cell ? trace.value_or("") : numbered(*trace, profiles.size() + 1);
        if (auto profile = profile_cell(*target, index, Side::head, cell, file)) {
          profiles.push_back(std::move(*profile));
        }
      }
    } catch (const harness::Fault& fault) {
      throw std::runtime_error(explained(spec.name, fault));
    } catch (const harness::Misconfigured& reason) {
      throw UsageError(fmt::format("kernel {} {}", spec.name, reason.what()));
    }
  }
  if (profiles.empty()) {
    throw UsageError(
        "a native kernel, a NumPy kernel or a suite has no ops for torch's profiler to see; use "
        "perf or nsys on "
        "it");
  }
  return profiles;
}

}  // namespace kg::run
