#pragma once

#include "gate/record/calls.hpp"
#include "gate/record/outline.hpp"

/// Which of base's functions a change may make behave otherwise. It only says what to run.
namespace kg::record {

struct ChangedFunction {
  std::string name;
  Region region;
  /// If not, its own code is the same, and something that it uses has changed.
  bool is_edited = false;
  /// Whether head has it in the same file, with the same parameters.
  bool keeps_parameters = true;
};

struct Change {
  /// Each region's number is its index here.
  std::vector<ChangedFunction> functions;
  /// Head's own of those, and the functions that it adds. Their numbers come after base's.
  std::vector<Region> in_head;
  /// For each name that a file of head newly defines, that file.
  std::map<std::string, std::string> new_homes;
  /// Of both sides' regions, the first line and each that the other side's file lacks.
  Lines edited;
  /// Those that count only for a new method beside them, and have no edited line. Each is a file,
  /// a first line, and whether those are base's.
  std::set<std::tuple<std::string, int, bool>> bystanders;
};

/// Base's files that have a line which holds one of the names, as a decorator or in any way.
using Search =
    std::function<std::set<std::string>(const std::set<std::string>& names, bool as_decorator)>;

/// `head` has each changed file. Every function of `suspects` counts, whatever changed in it.
Change change_between(const Outliner& base, const Outlines& head, const Search& search,
                      const std::set<std::string>& suspects = {});

/// Gives a file's text by its path from the root.
using Sources = std::function<std::string(const std::string&)>;

Lines edited_lines(const Change& change, const Sources& base, const Sources& head);

}  // namespace kg::record
