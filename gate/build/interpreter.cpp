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

/// `suits` is a Python expression, in which `has` tells of a package.
fs::path default_interpreter(const std::string& suits) {
  const fs::path candidate = on_path("python3");
  fs::path built_with = first_runnable({"/"}, kBuiltWithPython);
  if (candidate.empty() || candidate == built_with) return built_with;
  const std::string script =
      "import sys; from importlib.util import find_spec as has; print(sys.executable) if " + suits +
      " else sys.exit(1)";
  const harness::Completed found =
      harness::run({.arguments = {candidate, "-c", script}, .folder = "/"});
  const std::vector<std::string> lines = split(found.output, '\n');
  if (found.code == 0 && !lines.empty()) return lines.back();
  return built_with.empty() ? candidate : built_with;
}

}  // namespace

fs::path library_folder() {
  return fs::canonical("/proc/self/exe").parent_path().parent_path() / kLibraryFolder;
}

fs::path find_interpreter(const std::string& name, const std::vector<fs::path>& folders,
                          std::optional<harness::Framework> framework) {
  const std::string wanted = name.empty() ? harness::variable("KERNELGATE_PYTHON") : name;
  if (wanted.empty() && framework == harness::Framework::numpy) {
    static const fs::path with_numpy = default_interpreter("has('numpy')");
    return with_numpy;
  }
  if (wanted.empty() && framework) {
    static const fs::path with_torch = default_interpreter("has('torch')");
    return with_torch;
  }
  if (wanted.empty()) {
    // A system's interpreter may have NumPy by chance, but an environment was made for the project.
    static const fs::path usual =
        default_interpreter("has('torch') or has('numpy') and sys.prefix != sys.base_prefix");
    return usual;
  }
  return wanted.find('/') == wanted.npos ? on_path(wanted) : first_runnable(folders, wanted);
}

}  // namespace kg::build
