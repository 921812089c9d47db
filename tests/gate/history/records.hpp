#pragma once

#include <string>

#include "gate/history/record.hpp"

namespace kg::history::testing {

inline std::string commit_id(int number) {
  return std::string(40 - std::to_string(number).size(), 'a') + std::to_string(number);
}

/// A report of one kernel `k` with one cell, between two numbered commits.
inline report::Report step(int base, int head, report::Speed verdict, double speedup) {
  report::Report report{.base = {"", commit_id(base)}, .head = {"", commit_id(head)}};
  report.kernels.push_back({.name = "k"});
  report.cells.push_back({.id = "k / pytorch_eager / float32 / b1",
                          .kernel = "k",
                          .runtime = "pytorch_eager",
                          .device = "cpu",
                          .dtype = "float32",
                          .batch = 1,
                          .verdict = verdict,
                          .timing = report::Timing{.base_ns = 1000 * speedup,
                                                   .head_ns = 1000,
                                                   .speedup = speedup,
                                                   .speedup_low = speedup * 0.995,
                                                   .speedup_high = speedup * 1.005,
                                                   .pairs = {{.base_ns = {1}, .head_ns = {1}}}}});
  if (verdict == report::Speed::slower)
    report.failures.push_back({.kernel = "k", .check = "speed"});
  return report;
}

inline Record merge(int number, report::Speed verdict = report::Speed::same, double speedup = 1) {
  return {.subject = "merge " + std::to_string(number),
          .committed_at = 1'700'000'000,
          .depth = number,
          .step = step(number - 1, number, verdict, speedup)};
}

}  // namespace kg::history::testing
