#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "gate/git/repository.hpp"
#include "gate/report/report.hpp"

namespace kg::history {

/// `unsure` asks for a longer measurement; `skip` is a commit that cannot be judged.
enum class Mark { good, bad, unsure, skip };

/// What is wrong at the bad end.
struct Symptom {
  report::Finding finding;
  /// For a slowdown: the cell that lost most.
  std::optional<report::Cell> cell;
};

/// Of a report of the bad end against the good one. A wrong result goes before a slow one.
std::optional<Symptom> symptom_of(const report::Report& report);

/// Judges a commit by its report against the good end. A slow commit is bad once it has half of the
/// whole slowdown, so that a small loss on the way does not take the blame for a large one.
Mark mark_of(const Symptom& symptom, const report::Report& report);

/// The commits after `good` up to `bad`, oldest first, along first parents. Throws UsageError if
/// `good` does not come before `bad`.
std::vector<std::string> commits_between(const git::Repository& repository, const std::string& good,
                                         const std::string& bad);

/// The first bad commit, given that the last is bad: several where some could not be judged.
std::vector<std::string> first_bad(const std::vector<std::string>& commits,
                                   const std::function<Mark(const std::string&)>& mark_commit);

struct Bisection {
  Symptom symptom;
  std::vector<std::string> candidates;
  std::size_t commits = 0;
  std::size_t judged = 0;
  /// Whether the one candidate shows the symptom against its own parent too.
  bool confirmed = false;
};

std::string to_json(const Bisection& bisection);

}  // namespace kg::history
