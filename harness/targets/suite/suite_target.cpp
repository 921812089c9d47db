#include "harness/targets/suite/suite_target.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "harness/targets/suite/benchmark_pairs.hpp"
#include "harness/targets/suite/results.hpp"
#include "harness/targets/suite/suite_tree.hpp"
#include "harness/targets/suite/whole_runs.hpp"
#include "harness/workers/servers.hpp"

namespace kg::harness {
namespace {

constexpr std::size_t kAsWritten = 0;
constexpr std::size_t kBasesBenchmarks = 1;
constexpr std::size_t kHeadsBenchmarks = 2;
/// A result that base gives in so many more runs is not one of chance.
constexpr int kRunsToTrustAResult = 4;
constexpr std::size_t kMostNamed = 8;

std::string some_of(const std::vector<std::string>& names) {
  const std::size_t shown = std::min(names.size(), kMostNamed);
  return fmt::format("{}{}", fmt::join(std::span(names).first(shown), ", "),
                     shown < names.size() ? fmt::format(" and {} more", names.size() - shown) : "");
}

const Reading* reading_of(const Survey* survey, const std::string& name) {
  if (survey == nullptr) return nullptr;
  const auto found = survey->readings.find(name);
  return found != survey->readings.end() ? &found->second : nullptr;
}

bool is_absent(const Reading* reading) {
  return reading == nullptr || reading->status == Reading::Status::skipped;
}

std::unique_ptr<Driver> driver_for(const SuiteSpec& spec, std::uint64_t seed) {
  if (spec.format == SuiteFormat::google_benchmark) return google_benchmark_driver(spec, seed);
  if (spec.format == SuiteFormat::pytest) return pytest_driver(spec, seed);
  return command_driver(spec, seed);
}

bool run_alike(const Survey& base, const Survey& head) {
  const auto interpreter = [](const BuiltTree& site) {
    return site.python.string().starts_with(site.tree.string())
               ? site.python.lexically_relative(site.tree)
               : site.python;
  };
  return base.opened && head.opened &&
         interpreter(base.tree->site()) == interpreter(head.tree->site()) &&
         same_bytes(*base.opened, *head.opened);
}

}  // namespace

void refuse_so_many(std::size_t benchmarks) {
  throw Misconfigured(
      fmt::format("has {} benchmarks, past the limit of {}; select fewer in its `command`",
                  benchmarks, kMostBenchmarks));
}

SuiteTarget::SuiteTarget(SuitePlan plan)
    : plan_(std::move(plan)), driver_(driver_for(plan_.spec, plan_.seed)) {}

std::vector<Check> SuiteTarget::checks() const {
  return {Check::build, Check::test, Check::smoke, Check::fresh_inputs, Check::speed};
}

std::vector<TargetCell> SuiteTarget::cells() const {
  std::vector<TargetCell> cells;
  for (const Matchup& matchup : matchups_) {
    for (const Benchmark& each : matchup.benchmarks) {
      const bool left_to_timing = each.fault && (!plan_.verifies || each.fault->side == Side::base);
      cells.push_back({.name = {.case_name = each.name,
                                .runtime = each.as_edited ? "as edited" : "",
                                .device = std::string(name_of(plan_.settings.device))},
                       .untimed_because = left_to_timing ? "" : each.untimed_because});
    }
  }
  return cells;
}

void SuiteTarget::build(bool head_alone) {
  matchups_ = {};
  surveys_ = {};
  mixed_ = {};
  sites_ = {};
  if (!head_alone) sites_.base = plan_.build_tree(Side::base, is_aligned_);
  sites_.head = plan_.build_tree(Side::head, is_aligned_);
}

Survey SuiteTarget::survey(BuiltTree site) const {
  const Side side = site.side;
  const auto wanted = [&](const std::string& name) { return !fits_any(plan_.spec.skip, name); };
  const auto tree =
      std::make_shared<SuiteTree>(std::move(site), plan_.settings, plan_.library, plan_.offline);
  OpenWatch watch(tree->site().tree, tree->site().environment.at("TMPDIR"));
  Survey found = driver_->survey(tree, wanted);
  found.opened = watch.finish();
  if (found.opened) found.programs = Programs(*found.opened);
  std::erase_if(found.readings, [&](const auto& entry) { return !wanted(entry.first); });
  if (std::ranges::all_of(found.readings,
                          [](const auto& entry) { return is_absent(&entry.second); })) {
    throw Fault(Fault::Kind::raised, side,
                found.readings.empty()
                    ? "has no benchmark; see what the suite's `command` and `skip` select"
                    : "skips every benchmark: " + found.readings.begin()->second.why);
  }
  if (found.readings.size() > kMostBenchmarks) refuse_so_many(found.readings.size());
  return found;
}

const Survey* SuiteTarget::survey_mixed(Side side, const std::vector<std::string>& files,
                                        std::vector<std::string>& notes) {
  const std::filesystem::path& from = sites_[other(side)].value().tree;
  try {
    return &mixed_[side].emplace(survey(plan_.build_copy(
        side, is_aligned_, [&](const auto& tree) { transplant(files, from, tree); })));
  } catch (const Fault& fault) {
    notes.push_back(fmt::format("with {}'s {}, {} {}", name_of(other(side)), some_of(files),
                                name_of(side), fault.what()));
    return nullptr;
  }
}

std::vector<std::string> SuiteTarget::load() {
  for (const Side side : kSides) {
    if (!sites_[side]) continue;
    surveys_[side] = survey(*sites_[side]);
    matchups_[kAsWritten].sides[side] = &*surveys_[side];
  }
  const auto [base, head] = matchups_[kAsWritten].sides;
  std::vector<std::string> notes;
  Edits edits;
  if (base != nullptr) {
    const std::filesystem::path& base_tree = base->tree->site().tree;
    const std::filesystem::path& head_tree = head->tree->site().tree;
    std::vector<std::string> changed = plan_.changed_files();
    std::erase_if(changed, [&](const auto& file) {
      return same_contents(base_tree / file, head_tree / file);
    });
    refuse_installed_copy(changed, head_tree, head->outside_modules);
    edits = find_edits(plan_.spec, changed, {base_tree, head_tree},
                       base->tree->site().location.folder, {&base->readings, &head->readings});
    match_old(edits, notes);
    if (plan_.spec.format == SuiteFormat::google_benchmark &&
        !(base->takes_count && head->takes_count)) {
      notes.emplace_back(
          "Google Benchmark before 1.8 takes no iteration count, so the sides get the same time");
    }
  }
  match_new(edits, notes);
  return notes;
}

void SuiteTarget::match_old(const Edits& edits, std::vector<std::string>& notes) {
  const auto [base, head] = matchups_[kAsWritten].sides;
  // If all that changed may be the measured code, base's copy of it would only be base again.
  const bool mixes = !edits.edited.empty() && !(edits.guessed && edits.nothing_else);
  const Survey* mixed = mixes ? survey_mixed(Side::head, edits.edited, notes) : nullptr;
  matchups_[kBasesBenchmarks].sides = {base, mixed};
  std::vector<Benchmark>& as_written = matchups_[kAsWritten].benchmarks;
  std::vector<std::string> heads_version;
  for (const auto& [name, before] : base->readings) {
    const Reading* after = reading_of(head, name);
    const Reading* unedited = reading_of(mixed, name);
    if (is_absent(&before)) {
      if (is_absent(after)) as_written.push_back({name, false, "skipped: " + before.why});
    } else if (is_absent(after)) {
      as_written.push_back({name, false, after != nullptr ? "head skips it" : "head has removed it",
                            Fault(Fault::Kind::raised, Side::head, "no longer runs " + name),
                            true});
    } else if (after->failed() || before.failed()) {
      const Side side = after->failed() ? Side::head : Side::base;
      as_written.push_back({name, false, fmt::format("{} fails it", name_of(side)),
                            fault_of(side, name, after->failed() ? *after : before)});
    } else if (unedited != nullptr && unedited->status == Reading::Status::wrong) {
      as_written.push_back({name, false, "head fails base's version of it",
                            fault_of(Side::head, "base's version of " + name, *unedited)});
    } else if (unedited != nullptr && unedited->ran()) {
      matchups_[kBasesBenchmarks].benchmarks.push_back({name});
      if (edits.guessed) as_written.push_back({name, true});
    } else {
      as_written.push_back({.name = name, .comparable = !mixes});
      heads_version.push_back(name);
    }
  }
  if (edits.edited.empty()) return;
  const std::string edit = "head edits " + some_of(edits.edited);
  if (!matchups_[kBasesBenchmarks].benchmarks.empty()) {
    notes.push_back(edit + ", so base's copy was timed on both sides");
  }
  if (!heads_version.empty()) {
    notes.push_back(fmt::format("{}, and each side ran its own version of {}: read that edit", edit,
                                some_of(heads_version)));
  }
  if (!edits.removed.empty() && plan_.spec.format != SuiteFormat::pytest) {
    notes.push_back(
        fmt::format("head removes {}, so its build may not use base's copy: read that edit",
                    some_of(edits.removed)));
  }
  if (edits.guessed && mixed != nullptr) {
    notes.emplace_back(
        "the edit may be to the measured code, so it is timed as edited; to time only base's "
        "benchmarks, list their files in `benchmark_files:`");
  }
}

void SuiteTarget::match_new(const Edits& edits, std::vector<std::string>& notes) {
  const auto [base, head] = matchups_[kAsWritten].sides;
  std::vector<std::string> added;
  for (const auto& [name, after] : head->readings) {
    if (!is_absent(&after) && is_absent(reading_of(base, name))) added.push_back(name);
  }
  if (added.empty()) {
    if (!edits.added.empty() && plan_.spec.format != SuiteFormat::pytest) {
      notes.push_back(fmt::format(
          "head adds {} but no benchmark: see whether its build runs that in place of base's",
          some_of(edits.added)));
    }
    return;
  }
  if (base != nullptr) notes.push_back("only head has " + some_of(added));
  const Survey* mixed = plan_.spec.try_new_on_base && !edits.all.empty()
                            ? survey_mixed(Side::base, edits.all, notes)
                            : nullptr;
  matchups_[kHeadsBenchmarks].sides = {mixed, head};
  for (const std::string& name : added) {
    const Reading& after = head->readings.at(name);
    const Reading* before = reading_of(mixed, name);
    if (after.failed()) {
      matchups_[kAsWritten].benchmarks.push_back(
          {name, false, "head fails it", fault_of(Side::head, name, after)});
    } else if (before != nullptr && before->ran()) {
      // A new benchmark may come with a mended result.
      matchups_[kHeadsBenchmarks].benchmarks.push_back({.name = name, .comparable = false});
    } else {
      matchups_[kAsWritten].benchmarks.push_back(
          {name, false,
           mixed != nullptr ? "only head has it, and base's code cannot run it"
                            : "only head has it"});
    }
  }
}

CheckOutcome SuiteTarget::run_test() const {
  if (plan_.spec.test.empty()) return {Check::test, "the suite has no `test:` command"};
  const Completed done =
      run(surveys_.head.value().tree->command(plan_.spec.test, {}, {plan_.seed}),
          {.timeout_seconds = plan_.settings.build_timeout.count(), .as_log = true});
  if (done.code == 0) return {Check::test, "head passes the suite's `test:` command", 1};
  if (done.killed)
    throw Fault(Fault::Kind::killed, Side::head, "ran tests whose command " + done.ending);
  return {.check = Check::test,
          .failure = Failure{"fails its tests: the command " + done.ending,
                             {"command: " + plan_.spec.test},
                             done.errors}};
}

void SuiteTarget::drop_unsteady(Differences& differences) const {
  const Survey& base = surveys_.base.value();
  const auto differs = [&](const std::string& name) { return differences.contains(name); };
  for (int run = 0; run < kRunsToTrustAResult && !differences.empty(); ++run) {
    Survey again = driver_->survey(base.tree, differs);
    for (auto& [name, lines] : differences) {
      for (const auto& [path, line] : result_differences(
               base.readings.at(name).results, again.readings[name].results, plan_.settings)) {
        lines.erase(path);
      }
    }
    std::erase_if(differences, [](const auto& entry) { return entry.second.empty(); });
  }
}

void SuiteTarget::judge_results(Verification& verification) const {
  Differences differences;
  int ran = 0;
  int agreed = 0;
  for (const Matchup& matchup : matchups_) {
    for (const Benchmark& each : matchup.benchmarks) {
      const Reading* before = reading_of(matchup.sides.base, each.name);
      const Reading* after = reading_of(matchup.sides.head, each.name);
      if (after == nullptr || !after->ran() || each.as_edited) continue;
      ++ran;
      if (!each.untimed_because.empty() || !each.comparable || before == nullptr) continue;
      auto lines = result_differences(before->results, after->results, plan_.settings);
      agreed += lines.empty() && !before->results.empty() ? 1 : 0;
      if (!lines.empty()) differences[each.name] = std::move(lines);
    }
  }
  const Differences at_first = differences;
  if (!differences.empty()) drop_unsteady(differences);
  std::vector<std::string> unsteady;
  for (const auto& [name, lines] : at_first) {
    if (!differences.contains(name)) unsteady.push_back(name);
  }
  if (!unsteady.empty()) {
    verification.notes.push_back(
        fmt::format("base's own result varies from run to run in {}, so head's is not held to it",
                    some_of(unsteady)));
  }
  for (const auto& [name, lines] : differences) {
    Failure failure{"gives another result than base in " + name};
    for (const auto& [path, line] : lines) {
      if (failure.details.size() < kMostNamed) failure.details.push_back(line);
    }
    verification.outcomes.push_back({.check = Check::smoke, .failure = std::move(failure)});
  }
  verification.outcomes.push_back(
      {Check::smoke,
       agreed > 0 ? fmt::format("head runs without an error, and gives base's result in {} of {}",
                                agreed, ran)
                  : "head runs without an error; there were no results to compare",
       ran});
}

Verification SuiteTarget::verify(std::size_t /*group*/, const OnCheck& on_check) {
  Verification verification;
  std::vector<std::string> removed;
  for (const Benchmark& each : matchups_[kAsWritten].benchmarks) {
    if (each.removed) {
      removed.push_back(each.name);
    } else if (each.fault && each.fault->side == Side::head) {
      verification.outcomes.push_back(
          {.check = Check::smoke, .failure = failure_from(*each.fault)});
    }
  }
  if (!removed.empty()) {
    verification.outcomes.push_back(
        {.check = Check::build, .failure = Failure{"no longer runs " + some_of(removed)}});
  }
  on_check(Check::smoke);
  judge_results(verification);
  on_check(Check::test);
  verification.outcomes.push_back(run_test());
  verification.outcomes.push_back(
      {Check::fresh_inputs, "a suite repeats its own inputs, so a remembered result is not seen"});
  return verification;
}

std::optional<Provenance> SuiteTarget::provenance(Side side) {
  const std::optional<Survey>& found = surveys_[side];
  if (!found) return std::nullopt;
  Provenance provenance = found->provenance;
  provenance.threads = threads_of(plan_.settings);
  return provenance;
}

std::pair<SuiteTarget::Matchup&, const SuiteTarget::Benchmark&> SuiteTarget::at(std::size_t cell) {
  for (Matchup& matchup : matchups_) {
    if (cell < matchup.benchmarks.size()) return {matchup, matchup.benchmarks[cell]};
    cell -= matchup.benchmarks.size();
  }
  throw std::out_of_range("the suite has no such cell");
}

std::string SuiteTarget::unchanged(std::size_t cell) {
  const auto [matchup, benchmark] = at(cell);
  if (benchmark.fault) return "";
  if (!matchup.is_unchanged)
    matchup.is_unchanged = run_alike(*matchup.sides.base, *matchup.sides.head);
  return *matchup.is_unchanged ? "its program and its data are byte for byte the same" : "";
}

std::unique_ptr<PairSource> SuiteTarget::pairs(std::size_t cell, bool /*judges*/) {
  const auto [matchup, benchmark] = at(cell);
  if (!matchup.pool) matchup.pool = driver_->pool(matchup.sides);
  return std::make_unique<BenchmarkPairs>(*matchup.pool, benchmark.name, benchmark.fault);
}

std::unique_ptr<PairSource> SuiteTarget::aligned_pairs(std::size_t cell, bool /*judges*/) {
  // In the other compiled formats, each benchmark's second timing would run the whole suite.
  if (plan_.spec.format != SuiteFormat::google_benchmark ||
      sites_.head.value().location.build.empty()) {
    return nullptr;
  }
  if (!aligned_twin_) {
    auto twin = std::make_unique<SuiteTarget>(plan_);
    twin->is_aligned_ = true;
    twin->build(false);
    twin->load();
    aligned_twin_ = std::move(twin);
  }
  const auto [matchup, benchmark] = at(cell);
  Matchup& alike = aligned_twin_->matchups_.at(&matchup - matchups_.data());
  const auto found = std::ranges::find(alike.benchmarks, benchmark.name, &Benchmark::name);
  if (found == alike.benchmarks.end() || !found->untimed_because.empty()) return nullptr;
  if (!alike.pool) alike.pool = aligned_twin_->driver_->pool(alike.sides);
  return std::make_unique<BenchmarkPairs>(*alike.pool, found->name, std::nullopt);
}

void SuiteTarget::rest() {
  for (const Matchup& matchup : matchups_) {
    if (matchup.pool) matchup.pool->rest();
  }
}

}  // namespace kg::harness
