#include "harness/targets/suite/loaded_code.hpp"

#include <unistd.h>

#include <fstream>
#include <set>
#include <sstream>

#include "harness/workers/origins.hpp"

namespace kg::harness {
namespace {

/// The loader names a program as it was called. Empty if that is not to be found.
std::filesystem::path file_called(const std::string& name, const std::string& path) {
  if (name.find('/') != std::string::npos) return name;
  std::istringstream folders(path);
  for (std::string folder; std::getline(folders, folder, ':');) {
    std::filesystem::path file = std::filesystem::path(folder) / name;
    if (access(file.c_str(), X_OK) == 0) return file;
  }
  return {};
}

}  // namespace

BuiltTree LoadWatch::watched() const {
  BuiltTree site = site_;
  site.environment["LD_DEBUG"] = "libs";
  site.environment["LD_DEBUG_OUTPUT"] = logs_.path() / "loader";
  site.environment["KERNELGATE_LOADS"] = logs_.path();
  std::vector<std::string>& folders = site.location.python_path;
  folders.insert(folders.begin(), library_ / "python/kernelgate_loads");
  return site;
}

std::vector<std::string> LoadWatch::own_files(const std::string& path) const {
  Status status;
  std::set<std::string> called;
  for (const std::filesystem::path& log : std::filesystem::directory_iterator(logs_.path())) {
    std::ifstream lines(log);
    for (std::string line; std::getline(lines, line);) {
      const std::string last = line.substr(line.rfind('\t') + 1);
      if (line.starts_with("prefix\t")) status.installations.emplace_back(last);
      if (line.starts_with("module\t")) {
        const std::size_t start = line.find('\t') + 1;
        status.modules.emplace_back(line.substr(start, line.find('\t', start) - start), last);
      }
      if (last.starts_with("calling init: ") || last.starts_with("initialize program: ")) {
        called.insert(last.substr(last.find(": ") + 2));
      }
    }
  }
  std::vector<std::filesystem::path> programs;
  for (const std::string& name : called) {
    std::error_code missing;
    auto file = canonical(site_.working_folder() / file_called(name, path), missing);
    if (is_regular_file(file, missing)) programs.push_back(std::move(file));
  }
  return project_files(site_, status, programs, library_);
}

}  // namespace kg::harness
