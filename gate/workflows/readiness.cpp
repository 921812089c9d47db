#include "gate/workflows/readiness.hpp"

#include <algorithm>

#include "gate/support/errors.hpp"
#include "gate/support/files.hpp"
#include "gate/support/text.hpp"
#include "harness/process/scratch.hpp"

namespace kg::workflows {
namespace {

/// Both sides are the same code here.
std::string without_sides(const std::string& message) {
  for (const std::string_view side : {"head, like base, ", "head ", "base "}) {
    if (message.starts_with(side)) return "it " + message.substr(side.size());
  }
  return message;
}

/// The gate stops at a case that fails, so those after the last one named are still to be tried.
void settle(const std::vector<Setback>& setbacks, record::Draft& open, Tried& tried) {
  const auto fails = [&](const record::DraftCase& each) {
    return std::ranges::any_of(setbacks, [&](const Setback& setback) {
      return setback.case_name.empty() || setback.case_name == each.name;
    });
  };
  for (Setback setback : setbacks) {
    // One case alone is written without a name.
    if (open.cases.size() == 1) setback.case_name = open.cases.front().name;
    tried.setbacks.push_back(std::move(setback));
  }
  while (!open.cases.empty() && (setbacks.empty() || std::ranges::any_of(open.cases, fails))) {
    if (!fails(open.cases.front())) tried.draft.cases.push_back(open.cases.front());
    open.cases.erase(open.cases.begin());
  }
}

}  // namespace

Setbacks setbacks_in(const report::Report& report, const std::vector<std::string>& kernels) {
  Setbacks found;
  // A base that does not run says best why the same head does not.
  for (const auto* findings : {&report.errors, &report.failures}) {
    for (const report::Finding& finding : *findings) {
      const auto cell = std::ranges::find_if(report.cells, [&](const report::Cell& each) {
        return each.kernel == finding.kernel && finding.cell.starts_with(each.case_name + " / ");
      });
      const bool has_case = cell != report.cells.end() && finding.check != "build";
      const Setback setback{has_case ? cell->case_name : "", without_sides(finding.message),
                            finding.log_tail};
      for (const std::string& kernel : kernels) {
        if (!finding.kernel.empty() && finding.kernel != kernel) continue;
        std::vector<Setback>& known = found[kernel];
        if (std::ranges::count(known, setback.case_name, &Setback::case_name) == 0) {
          known.push_back(setback);
        }
      }
    }
  }
  return found;
}

Setbacks rehearse(const Rehearsal& rehearsal, const std::string& config,
                  const std::vector<std::string>& kernels) {
  const harness::Scratch scratch;
  const run::Request request{.repository = rehearsal.root,
                             .config = scratch.path() / config::kFileName,
                             .selection = {.kernels = kernels},
                             .time = false,
                             .ignore_paths = true,
                             .base_python = rehearsal.python,
                             .head_python = rehearsal.python};
  write_file(scratch.path() / config::kFileName, config);
  return setbacks_in(rehearsal.gate(request), kernels);
}

std::vector<Tried> try_drafts(const Rehearsal& rehearsal, const std::vector<record::Draft>& drafts,
                              const std::function<std::string(const std::string&)>& config_with) {
  return try_drafts(drafts, [&](const std::vector<record::Draft>& some) {
    std::string lines;
    std::vector<std::string> names;
    for (const record::Draft& draft : some) {
      lines += yaml_of(draft);
      names.push_back(draft.name);
    }
    return rehearse(rehearsal, config_with(lines), names);
  });
}

std::vector<Tried> try_drafts(
    const std::vector<record::Draft>& drafts,
    const std::function<Setbacks(const std::vector<record::Draft>&)>& trial) {
  std::vector<record::Draft> open = drafts;
  std::vector<Tried> all;
  all.reserve(drafts.size());
  for (const record::Draft& draft : drafts) all.emplace_back(Tried{draft}).draft.cases.clear();

  const auto try_together = [&](const std::vector<std::size_t>& indices) {
    std::vector<record::Draft> some;
    some.reserve(indices.size());
    for (const std::size_t index : indices) some.push_back(open[index]);
    Setbacks found = trial(some);
    for (const std::size_t index : indices)
      settle(found[open[index].name], open[index], all[index]);
  };
  // A config that the gate refuses names no cell, so then each kernel has to go alone.
  for (bool together = true;;) {
    std::vector<std::size_t> indices;
    for (std::size_t index = 0; index < open.size(); ++index) {
      if (!open[index].cases.empty() && (together || indices.empty())) indices.push_back(index);
    }
    if (indices.empty()) break;
    try {
      try_together(indices);
    } catch (const UsageError& error) {
      together = false;
      if (indices.size() == 1) settle({{"", error.what()}}, open[indices[0]], all[indices[0]]);
    }
  }
  for (std::size_t index = 0; index < all.size(); ++index) {
    all[index].is_ready = !all[index].draft.cases.empty();
    if (!all[index].is_ready) all[index].draft = drafts[index];
  }
  return all;
}

}  // namespace kg::workflows
