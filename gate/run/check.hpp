#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "gate/request/request.hpp"
#include "gate/support/progress.hpp"

namespace kg::run {

/// A report that names the run and the machine, and has found nothing yet.
report::Report blank_report(const Request& request);

/// Gates head against base. Throws UsageError and harness::Interrupted; any other trouble is
/// among the report's failures or errors.
report::Report check(const Request& request, Progress& progress);

/// Profiles each selected cell of `request.head` alone, by its own config; `base` is unused.
/// With `trace`, writes a Chrome trace: to that file for one cell, else numbered beside it.
/// Throws when a kernel does not build or run.
std::vector<report::Profile> profile(const Request& request, Progress& progress,
                                     const std::optional<std::filesystem::path>& trace = {});

}  // namespace kg::run
