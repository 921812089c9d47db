#include "gate/init/survey.hpp"

#include <fmt/format.h>
#include <yaml-cpp/emitter.h>

#include <algorithm>
#include <set>

#include "gate/git/export.hpp"
#include "gate/git/revision_marker.hpp"
#include "gate/init/cmake_benchmarks.hpp"
#include "gate/support/text.hpp"
#include "harness/process/scratch.hpp"

namespace kg::init {
namespace {

namespace fs = std::filesystem;
using Files = std::vector<std::string>;

/// Each is built and timed for every change.
constexpr std::size_t kMostSuites = 8;
constexpr std::size_t kMostFilesInACommand = 6;

/// The tracked files among `patterns` that have a line which fits the expression.
Files files_with(const git::Repository& repository, const std::string& expression,
                 const Files& patterns) {
  Files words{"grep", "-lzIE", "-e", expression, "--"};
  words.insert(words.end(), patterns.begin(), patterns.end());
  return split(repository.attempt(words).output, '\0');
}

std::string yaml_line(const char* key, const std::string& value) {
  YAML::Emitter text;
  text << value;
  return fmt::format("    {}: {}\n", key, text.c_str());
}

void add_suite(Survey& found, std::string name, const std::string& keys) {
  while (std::ranges::count(found.suites, name, &Survey::Suite::name) > 0) name += "_";
  YAML::Emitter key;
  key << name;
  found.suites.push_back({name, fmt::format("  {}:\n{}", key.c_str(), keys)});
}

void add_cmake_suites(const git::Repository& repository, Survey& found) {
  if (files_with(repository, "benchmark|nvbench", {"*CMakeLists.txt", "*.cmake"}).empty()) return;
  CMakeBenchmarks project = cmake_benchmarks(repository);
  if (!project.trouble.empty()) found.remarks.push_back(project.trouble);
  if (project.targets.size() > kMostSuites) {
    found.remarks.push_back(fmt::format("Of {} benchmark targets, it took the first {}.",
                                        project.targets.size(), kMostSuites));
    project.targets.resize(kMostSuites);
  }
  // One build serves them all.
  std::string build =
      project.configure +
      fmt::format(" && cmake --build {} --parallel \"$(nproc)\" --target", kBuildFolder);
  for (const BenchmarkTarget& target : project.targets) build += " " + shell_word(target.name);
  for (const BenchmarkTarget& target : project.targets) {
    add_suite(found, target.name,
              yaml_line("build", build) + yaml_line("command", shell_word(target.program)) +
                  (target.is_nvbench ? "    format: nvbench\n    device: cuda\n"
                                     : "    format: google_benchmark\n"));
    found.remarks.push_back(fmt::format("Chose CMake's target {}, which links {}.", target.name,
                                        target.is_nvbench ? "nvbench" : "Google Benchmark"));
    if (target.links_the_systems) found.system_packages = {"libbenchmark-dev"};
  }
}

bool is_test_file(const fs::path& file) {
  const std::string name = file.filename();
  return name.starts_with("test_") || name.ends_with("_test.py");
}

/// Empty where git has all that the package imports.
std::string build_of_package(const git::Repository& repository, const std::string& python) {
  const bool is_package =
      exists(repository.root() / "setup.py") || exists(repository.root() / "pyproject.toml");
  const bool makes_files =
      !files_with(repository, "version[-_]file|write_to",
                  {"pyproject.toml", "setup.py", "setup.cfg"})
           .empty() ||
      !files_with(repository,
                  R"(^ *(cdef|cpdef) |Python\.h|pybind11|nanobind|torch/extension\.h|pyo3)",
                  {"*.pyx", "*.c", "*.cc", "*.cpp", "*.cu", "*.h", "*.rs"})
           .empty();
  return is_package && makes_files
             ? shell_word(python) + " -m pip install --no-deps --target .site -e ."
             : "";
}

std::string build_keys(const std::string& build) {
  if (build.empty()) return "";
  return "    # Makes the package's extensions and generated files where they lie.\n" +
         yaml_line("build", build) + "    python_path: [., src, .site]\n";
}

void add_pytest_suite(const git::Repository& repository, const std::string& python, Survey& found) {
  const Files with_tests = files_with(repository, "^ *(async )?def test", {"*.py"});
  Files files = files_with(
      repository, R"((def test.*[(,]|^) *(codspeed_)?benchmark *(:[^=]*)?[,)]|mark\.benchmark)",
      {"*.py"});
  // A test's own parameter may have that name.
  const Files with_parameters =
      files_with(repository, R"(["'][a-z_, ]*\<benchmark\>[a-z_, ]*["'] *,)", {"*.py"});
  const Files with_calls =
      files_with(repository, R"(benchmark(\(|\.pedantic)|mark\.benchmark|@benchmark)", {"*.py"});
  std::erase_if(files, [&](const std::string& file) {
    const auto is_in = [&](const Files& some) { return std::ranges::count(some, file) > 0; };
    return !is_in(with_tests) || (is_in(with_parameters) && !is_in(with_calls));
  });
  if (files.empty()) return;
  found.remarks.push_back(
      fmt::format("Chose the pytest benchmarks in {}{}.", files.front(),
                  files.size() > 1 ? fmt::format(" and {} more", files.size() - 1) : ""));
  // A folder also takes in the benchmarks that are added later.
  std::set<std::string> places;
  for (const fs::path file : files) {
    const bool by_folder = files.size() > kMostFilesInACommand && is_test_file(file);
    places.insert(by_folder ? file.parent_path() / "" : file);
  }
  std::string command = shell_word(python) + " -m pytest";
  for (const std::string& place : places) {
    command += " " + shell_word(place.empty() || place.starts_with('-') ? "./" + place : place);
  }
  add_suite(found, "benchmarks",
            build_keys(build_of_package(repository, python)) + yaml_line("command", command) +
                "    format: pytest\n");
  found.suites.back().is_pytest = true;
  found.needs_python_packages = true;
}

void add_tests(const git::Repository& repository, const std::string& python, Survey& found) {
  if (std::ranges::none_of(files_with(repository, "^ *def test", {"*.py"}), is_test_file)) return;
  if (files_with(repository, R"(^ *(import|from) (torch|numpy)\b)", {"*.py"}).empty()) {
    found.remarks.emplace_back(
        "It has tests, but nothing imports torch or NumPy, so they call no kernel.");
    return;
  }
  found.calls_from = shell_word(python) + " -m pytest -q";
  found.build = build_of_package(repository, python);
  found.remarks.emplace_back(
      "It has no benchmarks. Chose its tests: each changed function is gated on the calls that "
      "they make of it.");
  found.needs_python_packages = true;
}

}  // namespace

std::string Survey::config(bool on_trial) const {
  if (!calls_from.empty()) {
    return replaced("\n" + build_keys(build) + yaml_line("calls_from", calls_from), "\n    ", "\n")
        .substr(1);
  }
  std::string text;
  for (const Suite& suite : suites) {
    text += suite.yaml;
    if (on_trial && suite.is_pytest)
      text += fmt::format("    call_timeout: {}s\n", kLongestCall.count());
    if (suite.skip.empty()) continue;
    YAML::Emitter names;
    names << YAML::Flow << YAML::BeginSeq;
    for (const std::string& name : suite.skip) names << YAML::DoubleQuoted << name;
    names << YAML::EndSeq;
    text += fmt::format("    # One call of each takes over {} s.\n    skip: {}\n",
                        kLongestCall.count(), names.c_str());
  }
  return text.empty() ? "" : "suites:\n" + text;
}

Survey survey(const fs::path& root, const std::string& python) {
  const git::Repository repository(root);
  Survey found;
  add_cmake_suites(repository, found);
  add_pytest_suite(repository, python, found);
  if (found.suites.empty()) add_tests(repository, python, found);
  return found;
}

std::string trouble_with_tests(const fs::path& root, const Survey& found) {
  const std::string command = joined({found.build, found.calls_from}, " && ");
  const harness::Scratch scratch;
  const fs::path tree = scratch.path() / "tree";
  git::export_working_tree(git::Repository(root), tree);
  // A package's version may be read from git.
  if (!found.build.empty()) git::mark_revision(git::Repository(root), "", tree);
  harness::Command collect{.arguments = {"/bin/sh", "-c", command + " --collect-only"},
                           .folder = tree,
                           .environment = harness::without_secrets(harness::current_environment())};
  // As the gate will run it.
  if (const fs::path python = harness::variable("KERNELGATE_PYTHON"); python.has_parent_path())
    collect.environment["PATH"].insert(0, absolute(python).parent_path().string() + ":");
  collect.environment["PYTHONPATH"] =
      joined({tree, tree / "src", tree / ".site", harness::variable("PYTHONPATH")}, ":");
  const harness::Completed done = harness::run(collect, {.as_log = true});
  return done.code == 0 ? "" : fmt::format("pytest {}\n{}", done.ending, done.errors);
}

}  // namespace kg::init
