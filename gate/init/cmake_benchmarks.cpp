#include "gate/init/cmake_benchmarks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "gate/git/export.hpp"
#include "gate/support/files.hpp"
#include "gate/support/text.hpp"
#include "harness/process/files.hpp"
#include "harness/process/scratch.hpp"

namespace kg::init {
namespace {

namespace fs = std::filesystem;

/// Where the top has no project, or none with benchmarks, so many are tried in all.
constexpr std::size_t kMostProjects = 3;

bool mentions(std::string_view text, std::string_view part) { return text.find(part) != text.npos; }

/// The folders that hold a `project()`, from the top down.
std::vector<fs::path> cmake_projects(const git::Repository& repository) {
  std::vector<fs::path> folders;
  const harness::Completed found = repository.attempt(
      {"grep", "-lziE", R"(^\s*project\s*\()", "--", ":(glob)**/CMakeLists.txt"});
  for (const fs::path file : split(found.output, '\0')) folders.push_back(file.parent_path());
  std::ranges::stable_sort(folders, {}, [](const fs::path& folder) {
    return std::pair(!folder.empty() && !mentions(folder.native(), "bench"),
                     std::ranges::distance(folder));
  });
  folders.resize(std::min(folders.size(), kMostProjects));
  return folders;
}

/// ` -DFOO_BUILD_BENCHMARKS=ON`, for each such option.
std::string benchmark_options(const git::Repository& repository) {
  const harness::Completed found = repository.attempt(
      {"grep", "-ohiE", R"(option\s*\(\s*[[:alnum:]_.-]+)", "--", "*CMakeLists.txt", "*.cmake"});
  std::set<std::string> names;
  for (const std::string& line : split(found.output, '\n')) {
    const std::string name = trimmed(line.substr(line.find('(') + 1));
    std::string lower = lowered(name);
    for (const std::string_view ending : {"_enabled", "_enable", "ing", "es", "s", "mark"}) {
      if (lower.ends_with(ending)) lower.resize(lower.size() - ending.size());
    }
    const auto is_in_name = [&](const char* word) { return mentions(lower, word); };
    // Such options say where the library comes from, or switch benchmarks off.
    if (lower.ends_with("bench") &&
        std::ranges::none_of(std::array{"disable", "skip", "no_", "system", "external", "install"},
                             is_in_name)) {
      names.insert(name);
    }
  }
  std::string options;
  for (const std::string& name : names) options += " -D" + name + "=ON";
  return options;
}

/// From a reply of CMake's file API. `sources` is the project's folder.
std::optional<BenchmarkTarget> as_benchmark(const nlohmann::json& target, const fs::path& sources,
                                            const std::vector<std::string>& tracked) {
  if (target.at("type") != "EXECUTABLE") return std::nullopt;
  // A library's own examples lie in a submodule or in the build folder.
  const auto is_own = [&](const nlohmann::json& source) {
    const fs::path file = (sources / source.at("path").get<std::string>()).lexically_normal();
    return std::ranges::count(tracked, file.string()) > 0 &&
           !mentions(file.native(), "third_party/") && !mentions(file.native(), "benchmark/test/");
  };
  if (std::ranges::none_of(target.at("sources"), is_own)) return std::nullopt;
  const fs::path program = target.at("artifacts").at(0).at("path").get<std::string>();
  BenchmarkTarget found{target.at("name"), (kBuildFolder / program).lexically_normal()};
  for (const auto& part : target.at("link").value("commandFragments", nlohmann::json::array())) {
    const std::string library = part.at("fragment");
    found.is_nvbench = mentions(library, "libnvbench.") || library == "-lnvbench";
    if (!found.is_nvbench && !mentions(library, "libbenchmark.") && library != "-lbenchmark")
      continue;
    found.links_the_systems =
        !found.is_nvbench && (library.starts_with('/') || library.starts_with('-'));
    return found;
  }
  return std::nullopt;
}

}  // namespace

CMakeBenchmarks cmake_benchmarks(const git::Repository& repository) {
  const harness::Scratch scratch;
  const fs::path tree = scratch.path() / "tree";
  const fs::path api = tree / kBuildFolder / ".cmake/api/v1";
  git::export_working_tree(repository, tree);
  const std::vector<std::string> tracked = split(repository.run({"ls-files", "-z"}), '\0');
  const std::string options = benchmark_options(repository);
  CMakeBenchmarks found;
  for (const fs::path& project : cmake_projects(repository)) {
    found.configure = fmt::format("cmake -S {} -B {} -DCMAKE_BUILD_TYPE=Release{}",
                                  shell_word(project.empty() ? "." : "./" + project.string()),
                                  kBuildFolder, options);
    harness::remove_tree(tree / kBuildFolder);
    write_file(api / "query/codemodel-v2", "");
    const harness::Completed done =
        harness::run({.arguments = {"/bin/sh", "-c", found.configure},
                      .folder = tree,
                      .environment = harness::without_secrets(harness::current_environment())});
    if (done.code != 0) {
      if (!found.trouble.empty()) continue;
      const std::size_t error = done.errors.find("CMake Error");
      found.trouble = fmt::format(
          "CMake names benchmarks, but `{}` {}. Install what it needs, submodules too, and run "
          "init again.\n{}",
          found.configure, done.ending,
          replaced(clipped(done.errors.substr(error == std::string::npos ? 0 : error), 600),
                   tree.string() + "/", ""));
      continue;
    }
    for (const fs::path& reply : fs::directory_iterator(api / "reply")) {
      if (!reply.filename().string().starts_with("target-")) continue;
      auto target =
          as_benchmark(nlohmann::json::parse(harness::contents_of(reply)), project, tracked);
      if (!target) continue;
      // A program may be put among the sources.
      if (fs::path(target->program).is_absolute())
        target->program = "./" + fs::path(target->program).lexically_relative(tree).string();
      found.targets.push_back(std::move(*target));
    }
    if (!found.targets.empty()) break;
  }
  if (!found.targets.empty()) found.trouble.clear();
  std::ranges::sort(found.targets, {}, &BenchmarkTarget::name);
  return found;
}

}  // namespace kg::init
