#include "gate/record/observe.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/config/config.hpp"
#include "gate/git/changed_lines.hpp"
#include "gate/record/assets.hpp"
#include "gate/record/lines.hpp"
#include "gate/record/screen.hpp"
#include "gate/support/errors.hpp"
#include "gate/support/files.hpp"
#include "harness/process/foreground.hpp"
#include "harness/process/scratch.hpp"
#include "harness/process/waiting.hpp"

namespace kg::record {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

/// Of one callee, in one process.
constexpr int kMostForms = 128;
/// The most elements of a tensor whose very floats may stand in a kernel that is never saved.
constexpr int kMostExact = 512;

std::vector<std::string> own_files(const Watch& watch) {
  std::vector<std::string> files = split(
      git::Repository(watch.root)
          .run({"ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", "*.py"}),
      '\0');
  std::erase_if(files, [&](const std::string& file) {
    const bool is_installed = file.find("site-packages/") != std::string::npos;
    return watch.entries.empty() && (git::is_test_file(file) || is_installed);
  });
  return files;
}

json settings_for(const fs::path& root, const std::vector<std::string>& files,
                  const std::vector<Region>& regions) {
  json settings{{"root", root.string()},      {"files", json::array()},
                {"entries", json::array()},   {"regions", json_of(regions, root)},
                {"for_a_change", false},      {"most_forms", kMostForms},
                {"most_stored", kMostStored}, {"most_exact", -1}};
  for (const std::string& file : files) settings["files"].push_back((root / file).string());
  return settings;
}

harness::Command with_observer(harness::Command command, const fs::path& folder,
                               const json& settings) {
  write_assets(folder);
  write_file(folder / "settings.json", dumped(settings));
  std::string& path = command.environment["PYTHONPATH"];
  path = joined({folder, path}, ":");
  // A compiled function's Python never runs, so its calls could not be seen.
  command.environment.emplace("TORCHDYNAMO_DISABLE", "1");
  command.environment.emplace("NUMBA_DISABLE_JIT", "1");
  return command;
}

/// The plugin writes a byte to each file for a test.
void show_tests_done(const fs::path& folder, double seconds_left, Progress& progress) {
  std::error_code none;
  const std::uintmax_t due = fs::file_size(folder / "due", none);
  if (none) return;
  const std::uintmax_t done = fs::file_size(folder / "done", none);
  progress.update(fmt::format("{} of {} tests, for {:.0f} s more at most", none ? 0 : done, due,
                              std::max(seconds_left, 0.0)),
                  std::nullopt);
}

}  // namespace

void write_assets(const fs::path& folder) {
  write_file(folder / "sitecustomize.py", assets::sitecustomize_py);
  for (const auto& [name, text] : {std::pair{"arrays", assets::kernelgate_arrays_py},
                                   {"callees", assets::kernelgate_callees_py},
                                   {"copies", assets::kernelgate_copies_py},
                                   {"forms", assets::kernelgate_forms_py},
                                   {"hooks", assets::kernelgate_hooks_py},
                                   {"looks", assets::kernelgate_looks_py},
                                   {"objects", assets::objects_py},
                                   {"observer", assets::kernelgate_observer_py},
                                   {"parameters", assets::kernelgate_parameters_py},
                                   {"probe", assets::kernelgate_probe_py},
                                   {"project", assets::kernelgate_project_py},
                                   {"running", assets::kernelgate_running_py},
                                   {"tests", assets::kernelgate_tests_py},
                                   {"values", assets::kernelgate_values_py},
                                   {"walker", assets::values_py}}) {
    write_file(folder / fmt::format("kernelgate_{}.py", name), text);
  }
}

Observed observe(const Watch& watch) {
  const harness::Scratch scratch;
  const std::vector<std::string> files = own_files(watch);
  Observed observed;
  for (const std::string& file : files) {
    observed.regions.push_back({.file = file, .number = std::ssize(observed.regions)});
  }
  json settings = settings_for(watch.root, files, observed.regions);
  settings["entries"] = watch.entries;
  if (!watch.stores_data) settings["most_stored"] = -1;
  const harness::Command command =
      with_observer({.arguments = watch.command}, scratch.path(), settings);
  try {
    if (const int status = harness::run_in_foreground(command); status != 0) {
      observed.failure = harness::describe_status(status);
    }
  } catch (const std::system_error& error) {
    throw UsageError(std::string(error.what()) + "; after -- give a program and its arguments");
  }
  read_lines(scratch.path(), watch.root, observed);
  screen(observed.calls, watch.root);
  return observed;
}

Observed observe(const ChangeWatch& watch, Progress& progress) {
  const harness::Scratch scratch;
  json settings = settings_for(watch.root, watch.files, watch.regions);
  settings.update({{"for_a_change", true},
                   {"checkout", watch.checkout.string()},
                   {"most_exact", kMostExact},
                   {"tests",
                    {{"spared", watch.tests.spared},
                     {"spared_files", watch.tests.spared_files},
                     {"first", watch.tests.first},
                     {"likely_files", watch.tests.likely_files}}}});
  harness::Command command = with_observer(watch.command, scratch.path(), settings);
  std::string& plugins = command.environment["PYTEST_PLUGINS"];
  plugins = joined({plugins, "kernelgate_tests"}, ",");
  // So that a scripted function runs as Python, and is seen.
  command.environment.emplace("PYTORCH_JIT", "0");
  // The order of a set may decide which values a test passes.
  command.environment.emplace("PYTHONHASHSEED", "0");

  const harness::Stopwatch clock;
  const harness::Heartbeat heartbeat([&] {
    show_tests_done(scratch.path(), watch.budget_seconds - clock.seconds(), progress);
    progress.tick();
  });
  const harness::Completed done =
      harness::run(command, {.timeout_seconds = watch.budget_seconds, .as_log = true});
  Observed observed{.regions = watch.regions,
                    .failure = done.code == 0 ? "" : done.ending,
                    .log_tail = done.errors,
                    .ran_out_of_time = done.code < 0 && clock.seconds() > watch.budget_seconds};
  read_lines(scratch.path(), watch.root, observed);
  // That is how pytest says that it was left no test to run.
  constexpr int kNoTests = 5;
  if (done.code == kNoTests && watch.tests.spares_any()) observed.failure.clear();
  for (Call& call : observed.calls) {
    call.may_be_constant = true;
    if (call.callee.needs_construction && call.arguments && call.arguments->empty()) {
      call.arguments->push_back({.kind = Seen::Kind::list, .key = config::kEarlierCalls});
    }
  }
  screen(observed.calls, watch.checkout, watch.root);
  return observed;
}

}  // namespace kg::record
