#include "gate/run/changed_code.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "gate/build/interpreter.hpp"
#include "gate/report/coverage.hpp"
#include "gate/support/files.hpp"
#include "harness/process/files.hpp"
#include "harness/process/scratch.hpp"

namespace kg::run {
namespace {

bool is_compiled_source(const std::filesystem::path& file) {
  static const std::set<std::string> kEndings{".c",   ".cc",  ".cpp", ".cxx", ".c++", ".cu",
                                              ".cuh", ".h",   ".hh",  ".hpp", ".hxx", ".inl",
                                              ".inc", ".ipp", ".hip", ".pyx", ".pxd", ".pxi",
                                              ".rs",  ".f90", ".f",   ".s",   ".asm", ".ispc"};
  return kEndings.contains(lowered(file.extension().string()));
}

bool shows_python(const PlannedEntry& entry) {
  return entry.spec.suite ? entry.spec.suite->spec.format == harness::SuiteFormat::pytest
                          : entry.head_location.library.empty();
}

std::filesystem::path interpreter_for(const Request& request, const harness::Location& location) {
  const std::filesystem::path named =
      build::find_interpreter(request.head_python.empty() ? location.python : request.head_python,
                              {request.repository / location.folder, request.repository, "."});
  // It may be one that the build has yet to make.
  return named.empty() ? build::find_interpreter("", {}) : named;
}

/// Two lists for each file: base's, then head's.
std::vector<std::vector<Statement>> statements_of(const std::vector<git::ChangedFile>& files,
                                                  const std::filesystem::path& python) {
  const harness::Scratch folder;
  harness::Command command{
      .arguments = {python, "-I", "-S", "-X", "utf8",
                    build::library_folder() / "python/kernelgate_worker/statements.py"},
      .folder = folder.path()};
  std::vector<std::vector<Statement>> lists;
  for (const git::ChangedFile& file : files) {
    for (const git::FileVersion* version : {&file.base, &file.head}) {
      write_file(folder.path() / command.arguments.emplace_back(std::to_string(lists.size())),
                 version->text);
      lists.emplace_back();
    }
  }
  const harness::Completed done = harness::run(command);
  if (done.code != 0) {
    throw std::runtime_error(fmt::format("{} {}: {}", python.string(), done.ending, done.errors));
  }
  for (const std::string& row : split(done.output, '\n')) {
    std::istringstream words(row);
    std::size_t list = 0;
    Statement statement;
    words >> list >> statement.first >> statement.last >> statement.function >> statement.depth >>
        statement.opens_block;
    if (statement.function == "-") statement.function.clear();
    for (int line = 0; words >> line;) statement.lines.push_back(line);
    if (!statement.lines.empty()) lists.at(list).push_back(std::move(statement));
  }
  return lists;
}

std::vector<git::ChangedFile> files_of_the_change(const Request& request, const Plan& plan) {
  if (request.head.kind == Source::Kind::file) {
    return {git::compared({"", harness::contents_of(request.base.file)},
                          {request.head.file.filename(), harness::contents_of(request.head.file)})};
  }
  std::optional<std::set<std::string>> chosen;
  const git::Repository repository(request.repository);
  const std::string& head = request.head.revision.commit;
  if (!plan.coverage_paths.empty()) {
    chosen = (head.empty() ? git::Listing::of_working_tree(repository)
                           : git::Listing::of_commit(repository, head))
                 .reach(plan.coverage_paths)
                 .paths;
  }
  // A kernel is no test, wherever it lies.
  std::set<std::string> kernels;
  for (const PlannedEntry& entry : plan.entries) kernels.insert(file_of(entry.head_location));
  const auto counts = [&](const std::string& path) {
    return (path.ends_with(".py") || is_compiled_source(path)) &&
           (!git::is_test_file(path) || kernels.contains(path)) &&
           (!chosen || chosen->contains(path));
  };
  std::vector<git::ChangedFile> files =
      git::changed_lines(repository, request.base.revision.commit, head, counts);
  std::erase_if(files, [&](const git::ChangedFile& file) { return !counts(file.head.path); });
  return files;
}

/// The first of its lines in the run, or 0.
int line_within(const Statement& statement, const git::LineRun& run) {
  const auto line = std::ranges::lower_bound(statement.lines, run.first);
  return line != statement.lines.end() && *line < run.first + run.count ? *line : 0;
}

/// The line of head that answers for statements which went with none in their place, or 0.
int line_beside(const git::Hunk& hunk, const std::vector<Statement>& base,
                const std::vector<Statement>& head) {
  const auto gone = std::ranges::find_if(
      base, [&](const Statement& each) { return line_within(each, hunk.base) > 0; });
  if (gone == base.end() || gone->function.empty()) return 0;
  const auto next = std::ranges::find_if(
      head, [&](const Statement& each) { return each.lines.back() >= hunk.head.first; });
  if (next != head.end() && line_within(*next, hunk.head) > 0) return 0;
  // One of the same block, since another may run when this does not.
  const auto is_beside = [&](const Statement& each) {
    return each.function == gone->function && each.depth == gone->depth;
  };
  if (next != head.end() && is_beside(*next) && (gone->opens_block || !next->opens_block)) {
    return *std::ranges::lower_bound(next->lines, hunk.head.first);
  }
  const auto before = std::find_if(std::make_reverse_iterator(next), head.rend(), is_beside);
  return before != head.rend() ? before->lines.back() : 0;
}

}  // namespace

void ChangedCode::add_python(const git::ChangedFile& file, const std::vector<Statement>& base,
                             const std::vector<Statement>& head) {
  std::set<int> changed = file.head.lines;
  for (const git::Hunk& hunk : file.hunks) changed.insert(line_beside(hunk, base, head));
  std::map<int, const Statement*> owners;
  for (const Statement& statement : head) {
    std::set<int> lines;
    for (const int line : statement.lines) {
      owners.emplace(line, &statement);
      if (changed.contains(line)) lines.insert(line);
    }
    if (lines.empty()) continue;
    watch.statements.push_back({file.head.path, statement.first, statement.last, std::move(lines)});
  }
  bool goes_on = false;
  for (const auto& [line, owner] : owners) {
    const bool joins = std::exchange(goes_on, changed.contains(line));
    if (!goes_on) continue;
    if (!joins || coverage.missed.back().function != owner->function) {
      coverage.missed.push_back(
          {.file = file.head.path, .first = line, .function = owner->function});
    }
    coverage.missed.back().lines.push_back(coverage.missed.back().last = line);
    ++coverage.changed;
  }
}

void ChangedCode::add_source(const std::string& file) {
  watch.sources.insert(file);
  coverage.unbuilt.push_back({.file = file});
}

ChangedCode find_changed_code(const Request& request, const Plan& plan) {
  ChangedCode code;
  std::vector<git::ChangedFile> python;
  for (git::ChangedFile& file : files_of_the_change(request, plan)) {
    is_compiled_source(file.head.path) ? code.add_source(file.head.path)
                                       : python.push_back(std::move(file));
  }
  // Beside entries that are all native, Python is only the project's scripts.
  const auto entry = std::ranges::find_if(plan.entries, shows_python);
  const bool has_python = entry != plan.entries.end();
  if (python.empty() || (!has_python && !plan.entries.empty())) return code;
  const auto lists = statements_of(
      python, interpreter_for(request, has_python ? entry->head_location : harness::Location{}));
  for (std::size_t index = 0; index < python.size(); ++index) {
    code.add_python(python[index], lists[2 * index], lists[2 * index + 1]);
  }
  return code;
}

report::Coverage coverage_of(const ChangedCode& code, const harness::Lines& ran, bool required,
                             const Accepts& accepts) {
  report::Coverage coverage = code.coverage;
  coverage.required = required;
  report::keep_missed(coverage, [&](const std::string& file, int line) {
    return !ran.contains(file) || !ran.at(file).contains(line);
  });
  for (std::vector<report::Missed>* list : {&coverage.missed, &coverage.unbuilt}) {
    for (report::Missed& missed : *list) {
      missed.accepted = required && accepts.covers("", name_of(harness::Check::coverage),
                                                   {missed.file, missed.function});
    }
  }
  return coverage;
}

std::vector<std::string> spans_of(const harness::Lines& lines) {
  std::vector<std::string> spans;
  for (const auto& [file, numbers] : lines) {
    for (const int first : numbers) {
      if (numbers.contains(first - 1)) continue;
      int last = first;
      while (numbers.contains(last + 1)) ++last;
      spans.push_back(report::span_of({file, first, last}));
    }
  }
  return spans;
}

}  // namespace kg::run
