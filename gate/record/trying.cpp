#include "gate/record/trying.hpp"

#include <algorithm>

#include "gate/git/export.hpp"
#include "gate/record/grow.hpp"
#include "gate/record/survey.hpp"

namespace kg::record {

Chosen choose_by_trying(const Observed& observed, const std::filesystem::path& root,
                        const std::vector<config::Kernel>& existing, const Limits& limits) {
  Chosen untried = choose(observed.calls, root, existing, limits);
  if (untried.kernels.empty()) return untried;

  const harness::Scratch scratch;
  const std::filesystem::path tree = canonical(scratch.path()) / "tree";
  git::export_working_tree(git::Repository(root), tree);
  std::set<std::string> folders{".", "src"};
  for (const Call& call : observed.calls) {
    folders.insert(call.python_path.begin(), call.python_path.end());
  }
  Prober prober(
      {.command = {.arguments = {observed.calls.front().python},
                   .folder = tree,
                   .environment = harness::without_secrets(harness::current_environment())},
       .tree = tree,
       .seen_in = root,
       .python_path = {folders.begin(), folders.end()},
       .regions = observed.regions});

  std::vector<Call> calls;
  for (std::vector<Call>& group : by_callee(observed.calls)) {
    const auto is_it = [&](const Choice& each) {
      const Callee& callee = group.front().callee;
      return each.callee.name == callee.name && root / each.callee.file == callee.file;
    };
    Survey found{.others = group};
    if (std::ranges::any_of(untried.kernels, is_it)) found = survey(group, {std::ref(prober)});
    // Their lines would put them before the calls that are known to run.
    for (Call& other : found.others) {
      if (!found.accepted.empty()) other.evidence = {};
    }
    std::ranges::move(found.accepted, std::back_inserter(calls));
    std::ranges::move(found.others, std::back_inserter(calls));
  }
  Chosen chosen = choose(calls, root, existing, limits);
  for (Choice& choice : chosen.kernels) add_grown_cases(choice, std::ref(prober), false);
  return chosen;
}

}  // namespace kg::record
