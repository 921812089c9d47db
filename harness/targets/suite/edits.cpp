#include "harness/targets/suite/edits.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <fstream>
#include <set>
#include <sstream>

#include "harness/model/fault.hpp"
#include "harness/targets/suite/formats.hpp"
#include "harness/targets/suite/suite_tree.hpp"

namespace kg::harness {
namespace {

namespace fs = std::filesystem;

bool configures_pytest(const fs::path& file) {
  return file.filename() == "conftest.py" || file.filename() == "pytest.ini";
}

bool is_known_benchmark_file(const SuiteSpec& spec, const std::string& file,
                             PerSide<const Readings*> readings) {
  const auto listed = [&](std::string pattern) {
    if (pattern.ends_with('/')) pattern.pop_back();
    return fits_pattern(pattern, file) || fits_pattern(pattern + "/*", file);
  };
  if (!spec.benchmark_files.empty()) return std::ranges::any_of(spec.benchmark_files, listed);
  const auto holds_test = [&](const auto& entry) { return entry.second.file == file; };
  return format_of(spec).knows_its_files &&
         (configures_pytest(file) || std::ranges::any_of(*readings.base, holds_test) ||
          std::ranges::any_of(*readings.head, holds_test));
}

bool looks_like_benchmark_file(const SuiteSpec& spec, const std::string& file,
                               const PerSide<fs::path>& trees, const fs::path& folder) {
  const std::string extension = fs::path(file).extension();
  if (!spec.benchmark_files.empty() || extension == ".md" || extension == ".rst") return false;
  std::string lower = file;
  for (char& letter : lower) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  if (lower.find("bench") != std::string::npos) return true;
  std::istringstream words(spec.command);
  for (std::string word; words >> word;) {
    if ((folder / word).lexically_normal() == file) return true;
  }
  const bool is_source = extension.starts_with(".c") || extension.starts_with(".h");
  const std::string source =
      is_source ? contents_of(trees.base / file) + contents_of(trees.head / file) : "";
  return source.find("benchmark/benchmark.h") != std::string::npos ||
         source.find("nvbench/nvbench.cuh") != std::string::npos;
}

bool is_code(const fs::path& file) {
  static const std::set<fs::path> kExtensions{
      ".py", ".pyx", ".sh", ".bash", ".js", ".mjs", ".ts", ".rb",   ".lua",
      ".pl", ".php", ".jl", ".r",    ".R",  ".go",  ".rs", ".java", ".c",
      ".cc", ".cpp", ".cu", ".cuh",  ".h",  ".hpp", ".cl"};
  std::string start(2, '\0');
  std::ifstream(file, std::ios::binary).read(start.data(), std::ssize(start));
  return kExtensions.contains(file.extension()) || start == "#!";
}

/// A file that is gone may only have been renamed, unless the run takes what its folder holds.
bool has_shrunk(const fs::path& file, const PerSide<fs::path>& trees, const OpenedFiles& opened) {
  if (!is_regular_file(trees.base / file)) return false;
  if (!is_regular_file(trees.head / file)) {
    return file.has_parent_path() && opened.paths.contains(file.parent_path());
  }
  return file_size(trees.head / file) < file_size(trees.base / file);
}

}  // namespace

Edits find_edits(const SuiteSpec& spec, const std::vector<std::string>& changed,
                 PerSide<const Survey*> sides) {
  const PerSide<fs::path> trees{sides.base->tree->site().tree, sides.head->tree->site().tree};
  const fs::path folder = sides.base->tree->site().location.folder;
  const std::optional<OpenedFiles>& opened = sides.base->opened;
  // Where results are compared, less data shows in them.
  const bool guesses_at_data = spec.benchmark_files.empty() && !format_of(spec).gives_results;
  Edits edits;
  for (const std::string& file : changed) {
    const bool known =
        is_known_benchmark_file(spec, file, {&sides.base->readings, &sides.head->readings});
    if (!known && !looks_like_benchmark_file(spec, file, trees, folder)) {
      if (!opened || !opened->paths.contains(file) || is_code(trees.base / file)) continue;
      if (!guesses_at_data || !has_shrunk(file, trees, *opened)) {
        edits.data.push_back(file);
        continue;
      }
    }
    edits.all.push_back(file);
    // Any other new file matters only through an edited one, and head's build may need it.
    if (!exists(symlink_status(trees.base / file)) && !configures_pytest(file)) {
      edits.added.push_back(file);
      continue;
    }
    if (!exists(symlink_status(trees.head / file))) edits.removed.push_back(file);
    edits.edited.push_back(file);
    edits.guessed = edits.guessed || !known;
  }
  edits.nothing_else = edits.all.size() == changed.size();
  return edits;
}

void transplant(const std::vector<std::string>& files, const fs::path& from, const fs::path& into) {
  for (const std::string& file : files) {
    // A folder on the way may be a link on this side, and lead out of the tree.
    fs::path place = into;
    for (const fs::path& part : fs::path(file).parent_path()) {
      place /= part;
      if (!is_directory(symlink_status(place))) fs::remove(place);
      fs::create_directory(place);
    }
    fs::remove_all(into / file);
    if (exists(symlink_status(from / file))) {
      fs::copy(from / file, into / file,
               fs::copy_options::copy_symlinks | fs::copy_options::recursive);
    }
  }
}

}  // namespace kg::harness
