#include "harness/targets/suite/results.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "harness/tensors/compare.hpp"

namespace kg::harness {
namespace {

/// A result that base gives in so many more runs is not one of chance.
constexpr int kRunsToTrustAResult = 4;

struct LeafFinding {
  enum class Kind { beside_the_point, equal, differs, missing, uncompared };
  Kind kind = Kind::equal;
  /// Goes after the leaf's path.
  std::string words;
};

const std::string& shown(const ResultLeaf& leaf) {
  return leaf.text.empty() || leaf.form == ResultLeaf::Form::array ? leaf.kind : leaf.text;
}

LeafFinding compare_arrays(const ResultLeaf& expected, const ResultLeaf& actual,
                           const RunSettings& settings) {
  using enum LeafFinding::Kind;
  if (!actual.tensor || !expected.tensor) {
    if (!is_floating(expected.precision)) return {differs, " holds other values"};
    return {uncompared, " is not the same bit for bit, and is too large to keep"};
  }
  if (actual.tensor->shape != expected.tensor->shape) return {differs, " has another shape"};
  Bounds bounds{.tolerance = default_tolerance(expected.precision)};
  if (const auto own = settings.tolerances.find(expected.precision);
      own != settings.tolerances.end()) {
    if (own->second.worst > 0) bounds.tolerance.worst = own->second.worst;
    if (own->second.rms > 0) bounds.tolerance.rms = own->second.rms;
  }
  const auto mismatch = compare(*actual.tensor, *expected.tensor, bounds).mismatch;
  if (!mismatch) return {equal};
  return {differs, fmt::format("{} is {:.9g}, and should be {:.9g}",
                               mismatch->position.empty() ? "" : fmt::to_string(mismatch->position),
                               mismatch->actual, mismatch->expected)};
}

LeafFinding compare_leaves(const ResultLeaf& expected, const ResultLeaf* found,
                           const RunSettings& settings) {
  using enum LeafFinding::Kind;
  using enum ResultLeaf::Use;
  if (expected.form == ResultLeaf::Form::opaque) {
    if (expected.use == read && expected.is_attribute) return {beside_the_point};
    return {uncompared, " is " + expected.kind};
  }
  if (found == nullptr) {
    if (expected.use == read) return {beside_the_point};
    // An object may change how it keeps its state.
    const bool may_go = expected.is_private || (expected.is_attribute && expected.use == written);
    return {may_go ? uncompared : missing, " is missing"};
  }
  const ResultLeaf& actual = *found;
  const bool is_alike = actual.kind == expected.kind && actual.form == expected.form;
  if (expected.use == read && actual.use == read) {
    if (is_alike || expected.is_attribute || actual.form == ResultLeaf::Form::plain) {
      return {beside_the_point};
    }
    return {uncompared, fmt::format(" is {} in head, and {} in base", actual.kind, expected.kind)};
  }
  if (is_alike && actual.text == expected.text) return {equal};
  const auto unlike = expected.is_private ? uncompared : differs;
  if (is_alike && expected.form == ResultLeaf::Form::array) {
    if (actual.use == expected.use) return compare_arrays(expected, actual, settings);
    return {unlike, actual.use == written ? " is written, and base leaves it alone"
                                          : " is left alone, and base writes it"};
  }
  const bool by_text = is_alike || shown(actual) != shown(expected);
  return {is_alike && actual.use == expected.use ? differs : unlike,
          fmt::format(" is {}, and should be {}", by_text ? shown(actual) : actual.kind,
                      by_text ? shown(expected) : expected.kind)};
}

bool lies_below(std::string_view path, std::string_view branch) {
  return !branch.empty() && path.size() > branch.size() && path.starts_with(branch) &&
         (path[branch.size()] == '[' || path[branch.size()] == '.');
}

void compare_call(const ResultLeaves& expected, const ResultLeaves& actual, std::size_t call,
                  const RunSettings& settings, ResultComparison& into) {
  using enum LeafFinding::Kind;
  std::map<std::string_view, const ResultLeaf*> others;
  for (const ResultLeaf& leaf : actual) others[leaf.path] = &leaf;
  // The parts of branches that differ need not be each other's.
  std::vector<std::string_view> unlike;
  for (const ResultLeaf& leaf : expected) {
    const auto holds = [&](std::string_view branch) { return lies_below(leaf.path, branch); };
    if (std::ranges::any_of(unlike, holds)) continue;
    const auto [kind, words] = compare_leaves(leaf, others[leaf.path], settings);
    const bool is_branch = leaf.form == ResultLeaf::Form::branch;
    // That an object is an object shows nothing.
    into.equal += kind == equal && !(is_branch && leaf.kind == "an object") ? 1 : 0;
    if (kind == equal || kind == beside_the_point) continue;
    if (is_branch) unlike.push_back(leaf.path);
    const std::string line =
        (call > 0 ? fmt::format("after call {}, ", call + 1) : "") + leaf.path + words;
    const bool is_new =
        (kind == uncompared ? into.uncompared : into.differences).emplace(leaf.path, line).second;
    if (is_new && kind == missing) into.missing.insert(leaf.path);
  }
}

using Comparisons = std::map<std::string, ResultComparison>;

void excuse_what_varies(std::span<const BenchmarkReadings> pairs, const RunSettings& settings,
                        const std::function<Readings()>& repeat_base, Comparisons& comparisons,
                        std::set<std::string>& varying) {
  const auto is_open = [&](const BenchmarkReadings& pair) {
    return !comparisons.at(pair.name).differences.empty();
  };
  for (int run = 0; run < kRunsToTrustAResult && std::ranges::any_of(pairs, is_open); ++run) {
    Readings again = repeat_base();
    for (const BenchmarkReadings& pair : pairs) {
      if (!is_open(pair)) continue;
      const ResultComparison own =
          compare_results(pair.base->results, again[pair.name].results, settings);
      for (const auto& [path, line] : own.differences) {
        if (!own.missing.contains(path) && comparisons.at(pair.name).differences.erase(path) > 0) {
          varying.insert(pair.name);
        }
      }
    }
  }
}

std::string with_first(const std::string& name, const ResultComparison::LinesByPath& lines) {
  return fmt::format("{} ({}{})", name, lines.begin()->second,
                     lines.size() > 1 ? fmt::format("; and {} more", lines.size() - 1) : "");
}

std::string last_line(const std::string& text) {
  constexpr std::size_t kLongest = 200;
  const std::string line = text.substr(text.rfind('\n') + 1, kLongest);
  return text.empty() ? "nothing" : fmt::format("\"{}\"", line);
}

}  // namespace

ResultComparison compare_results(std::span<const ResultLeaves> expected,
                                 std::span<const ResultLeaves> actual,
                                 const RunSettings& settings) {
  ResultComparison comparison;
  for (std::size_t call = 0; call < std::min(expected.size(), actual.size()); ++call) {
    compare_call(expected[call], actual[call], call, settings, comparison);
  }
  return comparison;
}

ResultJudgement judge_results(std::span<const BenchmarkReadings> pairs, const RunSettings& settings,
                              const std::function<Readings()>& repeat_base) {
  Comparisons comparisons;
  for (const BenchmarkReadings& pair : pairs) {
    comparisons[pair.name] = compare_results(pair.base->results, pair.head->results, settings);
  }
  std::set<std::string> varying;
  excuse_what_varies(pairs, settings, repeat_base, comparisons, varying);

  ResultJudgement judgement;
  std::vector<std::string> edited;
  std::vector<std::string> partly;
  std::vector<std::string> empty;
  for (const BenchmarkReadings& pair : pairs) {
    const ResultComparison& found = comparisons.at(pair.name);
    if (!found.differences.empty() && pair.must_agree) {
      for (const auto& [path, line] : found.differences) judgement.wrong[pair.name].push_back(line);
    } else if (!found.differences.empty()) {
      edited.push_back(with_first(pair.name, found.differences));
    } else if (!found.uncompared.empty()) {
      partly.push_back(with_first(pair.name, found.uncompared));
    } else if (!varying.contains(pair.name)) {
      if (found.equal > 0) judgement.equal.insert(pair.name);
      if (found.equal == 0) empty.push_back(pair.name);
    }
  }
  const auto note = [&](std::string_view words, const auto& names) {
    if (!names.empty())
      judgement.notes.push_back(fmt::format("{} {}", words, fmt::join(names, ", ")));
  };
  note("see whether this is meant: head's own version gives another result than base in", edited);
  note("head is not held to what varies from run to run in", varying);
  note("not all could be compared in", partly);
  note("there is nothing to compare, returned or written, in", empty);
  return judgement;
}

std::vector<std::string> remarks_on(const Readings& base, const Readings& head) {
  std::map<std::string, std::vector<std::string>> names;
  for (const auto& [name, after] : head) {
    const auto found = base.find(name);
    if (found == base.end() || !found->second.ran() || !after.ran()) continue;
    const Reading& before = found->second;
    for (const std::string& remark : std::set{before.remark, after.remark}) {
      if (!remark.empty()) names[remark].push_back(name);
    }
    if (before.ns.size() != after.ns.size()) {
      names["one side gives more times than the other, and only its last ones count"].push_back(
          fmt::format("{} ({} in base, {} in head)", name, before.ns.size(), after.ns.size()));
    }
    if (before.printed != after.printed) {
      names["see that head still does the work, since it prints something else"].push_back(
          fmt::format("its output ends in {}, and base's in {}", last_line(after.printed),
                      last_line(before.printed)));
    }
  }
  std::vector<std::string> notes;
  notes.reserve(names.size());
  for (const auto& [remark, each] : names) {
    notes.push_back(fmt::format("{}: {}", remark, fmt::join(each, ", ")));
  }
  return notes;
}

}  // namespace kg::harness
