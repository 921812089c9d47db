#pragma once

#include <cmath>
#include <string>

#include "gate/report/report.hpp"

/// Made-up reports, for testing what reads and shows them.
namespace kg::sample {

inline report::Cell cell(int batch, report::Speed verdict, double speedup, double spread = 0.01) {
  report::Cell made{.id = "attention / pytorch_eager / float32 / b" + std::to_string(batch),
                    .kernel = "attention",
                    .runtime = "pytorch_eager",
                    .device = "cpu",
                    .dtype = "float32",
                    .batch = batch,
                    .verdict = verdict};
  if (verdict == report::Speed::untimed) return made;
  report::Timing timing{.base_ns = 1e6 * batch,
                        .head_ns = 1e6 * batch / speedup,
                        .speedup = speedup,
                        .speedup_low = speedup * (1 - spread),
                        .speedup_high = speedup * (1 + spread),
                        .p_faster = verdict == report::Speed::faster ? 1.0 : 0.0,
                        .p_slower = verdict == report::Speed::slower ? 1.0 : 0.0,
                        .pair_noise = 0.03,
                        .seconds = 20,
                        .kernel_seconds = 12};
  for (int i = 0; i < 3; ++i) {
    const double base = std::round(timing.base_ns * (1 + 0.01 * i));
    const double head = std::round(timing.head_ns * (1 + 0.02 * (i - 1)));
    timing.pairs.push_back({i / 2, 2, {base, base - 4000}, {head + 900, head}});
  }
  made.timing = timing;
  made.memory = {8 << 20, 8 << 20, false};
  return made;
}

inline report::Profile profile(std::vector<report::Op> ops) {
  return {"attention", "pytorch_eager / float32 / b32", 32, {9e10, 1.2e10}, std::move(ops)};
}

inline report::Profile looped_profile() {
  return profile({{"aten::mm", "matmul", "compute", 0.5, 512, 16, 17, 1e9, 6e7, false},
                  {report::kPythonRow, "python", "", 0.3, 0, 9.6, 9.6},
                  {"aten::exp", "elementwise", "memory", 0.15, 256, 4.8, 4.8},
                  {"aten::empty", "allocation", "overhead", 0.05, 1, 1.6, 1.6}});
}

inline report::Profile fused_profile() {
  return profile(
      {{"aten::flash_attention", "attention", "compute", 0.75, 1, 6, 7.5, 1e9, 3e7, true},
       {"aten::empty", "allocation", "overhead", 0.2, 1, 1.65, 1.65},
       {report::kPythonRow, "python", "", 0.05, 0, 0.4, 0.4}});
}

inline report::Report passing(std::vector<report::Cell> cells) {
  const report::Provenance side{
      "3.12.1", "2.13.0", 2, {"allow_tf32=false"}, {{"attention.py", "9daeafb9864c"}}};
  return {.version = "0.1.0",
          .started_at = "2026-01-02T03:04:05Z",
          .seconds = 75,
          .seed = (std::uint64_t{1} << 53U) - 1,
          .base = {"main", std::string(40, 'a')},
          .head = {"working tree", ""},
          .machine = {"Some CPU", 2, std::uint64_t{8} << 30U, "Linux 6.1", ""},
          .kernels = {{.name = "attention",
                       .file = "attention.py",
                       .checks = {{"smoke", report::Status::pass, "3 cells", 3, 0},
                                  {"stability", report::Status::pass, "9 inputs", 9, 2},
                                  {"edge_cases", report::Status::skipped, "no named size", 0, 0}},
                       .base = side,
                       .head = side}},
          .cells = std::move(cells)};
}

/// Has something in every field.
inline report::Report everything() {
  using report::Speed;
  report::Report made = passing({cell(1, Speed::same, 1.004),
                                 cell(2, Speed::undecided, 0.985, 0.03), cell(4, Speed::untimed, 1),
                                 cell(8, Speed::slower, 0.8), cell(32, Speed::faster, 4)});
  made.machine.gpu = "Some GPU";
  made.shard = {1, 2, "plan"};
  made.cells[0].case_name = "causal";
  made.cells[0].noise_band = 0.03;
  made.cells[1].timing.value().seconds_to_settle = 40;
  made.cells[2].batch.reset();
  made.cells[2].confidence = 0.99;
  made.cells[2].notes = {"torch.compile fell back to eager"};
  made.cells[3].memory = {8 << 20, 24 << 20, true};
  made.cells[3].timing.value().base_host_ns = 8.5e6;
  made.cells[3].timing.value().head_host_ns = 10.5e6;
  made.cells[4].base_profile = looped_profile();
  made.cells[4].head_profile = fused_profile();
  made.kernels[0].notes = {"repeated runs differ by rounding"};
  made.kernels[0].reference_error = {1e-7, 2e-7};
  made.kernels[0].cost = {10000, 0.4, "€", "year"};
  made.kernels.push_back({.name = "norm", .presence = report::Presence::untouched});
  made.failures = {{"attention",
                    "speed",
                    "head is 25% slower.",
                    "head",
                    "pytorch_eager / float32 / b8",
                    {"bound: 2%"},
                    "line one\nline two\n",
                    "kernelgate check --seed 1",
                    "attention.py"}};
  made.errors = {
      {.kernel = "softmax", .check = "build", .message = "base does not build.", .side = "base"}};
  made.accepted = {
      {.kernel = "attention", .check = "peak_memory", .message = "head needs 24 MiB."}};
  made.accepts = {"attention:peak_memory"};
  made.accepts_source = "a label";
  made.config_differences = {"attention: noise_band 2% -> 50%"};
  made.warnings = {{"The machine was busy.", "Another job.", "Use a quieter runner."}};
  return made;
}

}  // namespace kg::sample
