#include "gate/report/report.hpp"

#include <fmt/format.h>

#include "gate/support/errors.hpp"
#include "gate/support/text.hpp"

namespace kg::report {

Verdict verdict_of(const Report& report) {
  if (!report.failures.empty()) return Verdict::fail;
  return report.errors.empty() ? Verdict::pass : Verdict::error;
}

int exit_code_of(const Report& report) {
  const Verdict verdict = verdict_of(report);
  if (verdict == Verdict::pass) return kExitPass;
  return verdict == Verdict::fail ? kExitFail : kExitNoVerdict;
}

std::string label_of(const Cell& cell) {
  return joined(
      {cell.case_name, cell.runtime, cell.dtype, cell.batch ? fmt::format("b{}", *cell.batch) : ""},
      " / ");
}

}  // namespace kg::report
