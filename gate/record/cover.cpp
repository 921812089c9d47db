#include "gate/record/cover.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/config/places.hpp"
#include "gate/record/grow.hpp"
#include "gate/record/obstacles.hpp"
#include "gate/record/telling.hpp"
#include "gate/support/text.hpp"

namespace kg::record {
namespace {

constexpr std::size_t kMostSurveyed = 48;
constexpr std::size_t kMostCovering = 16;
/// Of one callee, and of all. Each takes a call on both sides.
constexpr std::size_t kMostVariants = 200;
constexpr std::size_t kMostVariantsInAll = 1500;
/// One that is wrong fails the change, but the first that differs may prove to be right.
constexpr std::size_t kMostThatDiffer = 3;
constexpr std::size_t kMostCases = 8;
/// Past so many, a case has to run an edited line that no other does, or to differ.
constexpr std::size_t kUsualCases = 3;

struct Candidate {
  Callee callee;
  std::vector<Call> calls;
  /// The changed function that is its own code.
  const ChangedFunction* itself = nullptr;
  bool is_private = false;
  /// As the command ran it.
  Evidence seen;
  /// As its accepted calls run it.
  Evidence shown;
  int rank = 0;
  std::string new_home;
  std::string refusal = "more functions reach the change than one run gates";
};

std::set<std::int64_t> regions_of(const Evidence& evidence) {
  std::set<std::int64_t> regions;
  for (const std::int64_t line : evidence.lines) regions.insert(line >> kLineBits);
  return regions;
}

bool starts_at(const ChangedFunction& function, const std::filesystem::path& root,
               const std::filesystem::path& file, int line) {
  return root / function.region.file == file && function.region.first == line;
}

/// What only the project's own code calls may change along with that code: a method that serves
/// others, or a function that no package offers and whose caller is edited too.
bool is_internal(const Candidate& candidate, const Change& change,
                 const std::filesystem::path& root) {
  const Callee& callee = candidate.callee;
  if (is_private(callee.name) ||
      is_private(callee.exporter.empty() ? callee.module : callee.exporter))
    return true;
  if (std::ranges::any_of(candidate.calls, &Call::is_direct)) return false;
  if (callee.needs_construction || callee.is_unbound)
    return callee.name.find('.') != std::string::npos;
  const auto is_edited = [&](const auto& caller) {
    return std::ranges::any_of(change.functions, [&](const ChangedFunction& each) {
      return each.is_edited && starts_at(each, root, caller.first, caller.second);
    });
  };
  return callee.exporter == callee.module &&
         std::ranges::any_of(candidate.calls, [&](const Call& call) {
           return std::ranges::any_of(call.callers, is_edited);
         });
}

/// Public ones first; among them those that were edited, and then those that add lines.
/// An object that each side makes for itself comes before a copy of base's.
std::vector<Candidate> candidates_in(std::vector<Call> calls, const Change& change,
                                     const std::filesystem::path& root) {
  std::vector<Candidate> all;
  for (std::vector<Call>& group : by_callee(std::move(calls))) {
    Candidate each{.callee = group.front().callee, .calls = std::move(group)};
    const Callee& callee = each.callee;
    if (callee.name.find('<') != std::string::npos) continue;
    each.is_private = is_internal(each, change, root);
    for (const Call& call : each.calls)
      each.seen.include(Probes{.edited = &change.edited}.weighed(call.evidence));
    for (const ChangedFunction& function : change.functions) {
      if (starts_at(function, root, callee.code_file, callee.code_line)) {
        each.itself = &function;
      }
    }
    all.push_back(std::move(each));
  }
  put_telling_first(all, [](const Candidate& each) {
    return each.is_private || each.callee.is_unbound ? Evidence{} : each.seen;
  });
  std::set<const ChangedFunction*> met;
  for (Candidate& each : all) {
    const bool is_second_best = each.is_private || each.callee.is_unbound;
    const bool leads = each.itself != nullptr && each.itself->is_edited && !is_second_best &&
                       met.insert(each.itself).second;
    each.rank = leads ? 0 : 1 + (each.callee.is_unbound ? 1 : 0) + (each.is_private ? 2 : 0);
  }
  std::ranges::stable_sort(all, {}, &Candidate::rank);
  return all;
}

/// Head's probe for it, wherever head has it. Nothing if head has it no longer.
Probe follow(Candidate& candidate, const Change& change, const Probe& head) {
  const std::string& name = candidate.callee.name;
  const auto has = [&](const Probe& probe) {
    return !probe({.callee = candidate.callee}, {}).is_missing;
  };
  if (has(head)) return head;
  const auto home = change.new_homes.find(name.substr(0, name.find('.')));
  if (home == change.new_homes.end()) return {};
  const std::string module = module_at(home->second, candidate.calls.front().python_path);
  Probe moved = [head, module](Call call, Redraw redraw) {
    call.callee.exporter = module;
    return head(call, redraw);
  };
  candidate.new_home = module;
  return has(moved) ? moved : Probe{};
}

void try_out(Candidate& candidate, const Change& change, const Probes& probes,
             std::size_t& variants_left) {
  const Probe head = probes.head ? follow(candidate, change, probes.head) : Probe{};
  if (probes.head && !head) {
    candidate.refusal = "head no longer has it";
    return;
  }
  if (candidate.is_private && candidate.itself != nullptr && !candidate.itself->keeps_parameters) {
    candidate.refusal = "it is private, and its parameters changed";
    return;
  }
  Survey found = survey(std::move(candidate.calls), {probes.base, head, &change.edited},
                        std::min(kMostVariants, variants_left));
  variants_left -= found.varied;
  candidate.calls = std::move(found.accepted);
  if (candidate.calls.empty()) candidate.refusal = found.refusal;
  for (const Call& call : candidate.calls) candidate.shown.include(call.evidence);
}

/// Its kernels for each dtype and mode, less those that show nothing more.
std::vector<Choice> kernels_of(Candidate& candidate, const std::filesystem::path& root,
                               const std::vector<config::Kernel>& taken) {
  for (Call& call : candidate.calls) {
    call.callee.asked = {"the change"};
    // What is chosen must not hang on a clock.
    call.seconds = 0;
  }
  std::vector<Choice> all = choose(candidate.calls, root, taken, {.cases = kMostCases}).kernels;
  const auto shown_by = [](const Choice& choice) {
    Evidence shown{.reads = {0, choice.backward ? 1U : 0U}};
    for (const Sample& each : choice.samples) {
      shown.include(each.evidence.main());
    }
    return shown;
  };
  std::ranges::stable_partition(
      all, [](const Choice& each) { return std::ranges::count(each.dtypes, "float32") > 0; });
  all.resize(put_telling_first(all, shown_by));
  for (Choice& each : all) {
    std::size_t needed = std::min(each.telling + 1, kUsualCases);
    Evidence known;
    for (std::size_t index = 0; index < each.kept; ++index) {
      const Evidence shown = each.samples[index].evidence.main();
      if (is_news(shown, known)) needed = std::max(needed, index + 1);
      known.include(shown);
    }
    each.kept = std::min(each.kept, needed);
  }
  return all;
}

std::string why_ungated(const ChangedFunction& function, const std::vector<Candidate>& candidates) {
  const auto own = std::ranges::find(candidates, &function, &Candidate::itself);
  if (own != candidates.end()) return own->refusal;
  for (const Candidate& each : candidates) {
    if (regions_of(each.seen).contains(function.region.number)) {
      return fmt::format("its caller {} cannot be gated: {}", each.callee.name, each.refusal);
    }
  }
  return kNotReached;
}

}  // namespace

std::string module_at(const std::string& file, const std::vector<std::string>& python_path) {
  std::string name = file;
  for (const std::string& folder : python_path) {
    const auto inside = config::path_within(folder, file);
    if (inside && inside->size() < name.size()) name = *inside;
  }
  name = replaced(std::filesystem::path(name).replace_extension(), "/", ".");
  return name.ends_with(".__init__") ? name.substr(0, name.rfind('.')) : name;
}

Cover cover(const Change& change, std::vector<Call> calls, const std::filesystem::path& root,
            const Probes& probes, const std::vector<config::Kernel>& taken, Progress& progress) {
  std::vector<Candidate> candidates = candidates_in(std::move(calls), change, root);
  std::vector<config::Kernel> names;
  names.reserve(taken.size());
  for (const config::Kernel& kernel : taken) names.push_back({.name = kernel.name});
  Cover made;
  Evidence known;
  std::set<const ChangedFunction*> gated_itself;
  std::size_t surveyed = 0;
  std::size_t differing = 0;
  std::size_t variants_left = kMostVariantsInAll;
  for (Candidate& each : candidates) {
    const bool adds_a_function = !std::ranges::includes(regions_of(known), regions_of(each.seen));
    const bool adds_lines = !each.is_private && is_news(each.seen.main(), known);
    const bool is_wanted =
        adds_a_function || adds_lines ||
        (!each.is_private && surveyed < kMostSurveyed && differing < kMostThatDiffer);
    if (!is_wanted || made.kernels.size() >= kMostCovering) continue;
    progress.update(each.callee.name, std::nullopt);
    try_out(each, change, probes, variants_left);
    ++surveyed;
    if (each.shown.lines.empty()) continue;
    const bool is_first_of_its_code =
        each.itself != nullptr && each.itself->is_edited && gated_itself.insert(each.itself).second;
    differing += each.shown.difference >= Difference::gross ? 1 : 0;
    if (!is_first_of_its_code && !is_news(each.shown.main(), known)) {
      continue;
    }
    for (Choice& choice : kernels_of(each, root, names)) {
      for (std::size_t index = 0; index < choice.kept; ++index)
        known.include(choice.samples[index].evidence);
      add_grown_cases(choice, probes.base, true);
      names.push_back({.name = choice.name});
      if (!each.new_home.empty()) made.moves[choice.name] = each.new_home;
      made.kernels.push_back(std::move(choice));
    }
  }
  const std::set<std::int64_t> gated = regions_of(known);
  for (const ChangedFunction& function : change.functions) {
    if (!function.is_edited || gated.contains(function.region.number)) continue;
    made.ungated.push_back(
        {function.name, why_ungated(function, candidates), function.region.file});
  }
  return made;
}

}  // namespace kg::record
