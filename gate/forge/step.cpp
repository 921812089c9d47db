#include "gate/forge/step.hpp"

#include <fmt/format.h>

#include <cmath>
#include <filesystem>
#include <fstream>

#include "gate/forge/site.hpp"
#include "gate/render/markdown.hpp"
#include "gate/report/names.hpp"
#include "gate/report/queries.hpp"
#include "gate/support/format.hpp"

namespace kg::forge {
namespace {

/// A longer summary is dropped whole.
constexpr std::size_t kMaxStepSummaryBytes = std::size_t{1} << 20U;
constexpr std::size_t kMaxOutputWidth = 1000;

void append(const std::string& path, const std::string& text,
            const harness::Environment& environment) {
  std::ofstream file(path, std::ios::app);
  if (!(file << redacted(text, site_from(environment)) << std::flush)) {
    throw std::runtime_error("cannot write " + path);
  }
}

std::string mean_speedup(const report::Report& report) {
  double log_sum = 0;
  int count = 0;
  for (const report::Cell& cell : report.cells) {
    if (!cell.timing || !std::isnormal(cell.timing->speedup) || cell.timing->speedup < 0) continue;
    log_sum += std::log(cell.timing->speedup);
    ++count;
  }
  return count == 0 ? "" : fmt::format("{:.4f}", std::exp(log_sum / count));
}

}  // namespace

StepOutputs step_outputs_of(const report::Report& report) {
  return {{"verdict", std::string(report::name_of(report::verdict_of(report)))},
          {"exit-code", std::to_string(report::exit_code_of(report))},
          {"speedup", mean_speedup(report)},
          {"needs_gpu", report::needs_gpu(report) ? "true" : "false"},
          {"summary", render::headline(report)}};
}

void write_step_outputs(const StepOutputs& outputs, const harness::Environment& environment) {
  const std::string path = first_set(environment, {"GITHUB_OUTPUT"});
  if (path.empty()) return;
  std::string lines;
  // A value that is one line cannot forge another output.
  for (const auto& [name, value] : outputs) {
    lines += name + "=" + clipped(plain_text(value), kMaxOutputWidth) + "\n";
  }
  append(path, lines, environment);
}

void write_step_summary(const report::Report& report, const std::string& name,
                        const harness::Environment& environment) {
  const std::string path = first_set(environment, {"GITHUB_STEP_SUMMARY"});
  if (path.empty()) return;
  std::error_code missing;
  const std::size_t size = std::filesystem::file_size(path, missing);
  const std::string gap = missing || size == 0 ? "" : "\n";
  const std::size_t used = missing ? 0 : size + gap.size();
  if (used + render::kSmallestMarkdown > kMaxStepSummaryBytes) {
    throw std::runtime_error("the step has used up its 1 MiB");
  }
  append(path,
         gap + render::markdown(report, {.max_bytes = kMaxStepSummaryBytes - used, .name = name}),
         environment);
}

}  // namespace kg::forge
