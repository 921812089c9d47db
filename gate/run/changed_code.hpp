#pragma once

#include "gate/git/changed_lines.hpp"
#include "gate/run/accepts.hpp"
#include "gate/run/plan.hpp"

namespace kg::run {

/// As statements.py lists it.
struct Statement {
  /// Where Python may report it.
  int first = 0;
  int last = 0;
  std::string function;
  int depth = 0;
  bool opens_block = false;
  /// Those that hold its text.
  std::vector<int> lines;
};

/// The part of a change that ought to run.
struct ChangedCode {
  harness::Watch watch;
  /// As it stands before anything has run.
  report::Coverage coverage;

  /// Each side's statements are in order. A statement that is only removed counts as a change to
  /// its neighbour in the same function.
  void add_python(const git::ChangedFile& file, const std::vector<Statement>& base,
                  const std::vector<Statement>& head);
  void add_source(const std::string& file);
};

/// Throws where git or the interpreter fails.
ChangedCode find_changed_code(const Request& request, const Plan& plan);

/// `ran` holds the changed lines that did.
report::Coverage coverage_of(const ChangedCode& code, const harness::Lines& ran, bool required,
                             const Accepts& accepts);

/// `ops.py:3-5`, for each unbroken run of lines.
std::vector<std::string> spans_of(const harness::Lines& lines);

}  // namespace kg::run
