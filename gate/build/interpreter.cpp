#include "gate/build/interpreter.hpp"

#include <unistd.h>

#include "gate/git/repository.hpp"
#include "gate/report/version.hpp"
#include "harness/process/command.hpp"

namespace kg::build {
namespace {

namespace fs = std::filesystem;

/// Links are not followed: a virtual environment's interpreter is one.
fs::path first_runnable(const std::vector<fs::path>& folders, const std::string& name) {
  for (const fs::path& folder : folders) {
    fs::path path = fs::absolute(folder / name).lexically_normal();
    if (access(path.c_str(), X_OK) == 0 && !fs::is_directory(path)) return path;
  }
  return {};
}

fs::path on_path(const std::string& name) {
  const std::vector<std::string> folders = split(harness::variable("PATH"), ':');
  return first_runnable({folders.begin(), folders.end()}, name);
}

fs::path default_interpreter() {
  const fs::path candidate = on_path("python3");
  fs::path built_with = first_runnable({"/"}, kBuiltWithPython);
  if (candidate.empty() || candidate == built_with) return built_with;
  constexpr const char* kHasTorch =
      "import importlib.util as u, sys; u.find_spec('torch').loader; print(sys.executable)";
  const harness::Completed found =
      harness::run({.arguments = {candidate, "-c", kHasTorch}, .folder = "/"});
  const std::vector<std::string> lines = split(found.output, '\n');
  if (found.code == 0 && !lines.empty()) return lines.back();
  return built_with.empty() ? candidate : built_with;
}

}  // namespace

fs::path library_folder() {
  return fs::canonical("/proc/self/exe").parent_path().parent_path() / kLibraryFolder;
}

fs::path find_interpreter(const std::string& name, const std::vector<fs::path>& folders) {
  const std::string wanted = name.empty() ? harness::variable("KERNELGATE_PYTHON") : name;
  if (wanted.empty()) {
    static const fs::path usual = default_interpreter();
    return usual;
  }
  return wanted.find('/') == wanted.npos ? on_path(wanted) : first_runnable(folders, wanted);
}

}  // namespace kg::build
