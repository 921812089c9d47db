#include "gate/build/sanitized.hpp"

#include <fmt/format.h>
#include <sys/utsname.h>

#include "gate/build/interpreter.hpp"
#include "gate/support/text.hpp"
#include "harness/process/files.hpp"

namespace kg::build {
namespace {

namespace fs = std::filesystem;

constexpr const char* kCompilersLog = ".kernelgate-compilers";

/// Shell lines that go before the build's own. No cache of compiled code sees the added flags, so
/// each must keep these objects apart from the usual ones.
std::string sanitizing_preamble() {
  return fmt::format(
      "export KERNELGATE_COMPILERS=\"$PWD/{0}\" LD_PRELOAD={1}\" ${{LD_PRELOAD:-}}\" "
      "CCACHE_EXTRAFILES={1}\"${{CCACHE_EXTRAFILES:+:$CCACHE_EXTRAFILES}}\" "
      "SCCACHE_C_CUSTOM_CACHE_BUSTER=sanitized XDG_CACHE_HOME=\"$PWD/.kernelgate-caches\" "
      // The build may run programs that it has compiled.
      "ASAN_OPTIONS=detect_leaks=0:verify_asan_link_order=0:halt_on_error=0:handle_segv=0\n"
      "unset GOCACHE CARGO_TARGET_DIR\n",
      kCompilersLog, shell_word((library_folder() / "libkernelgate-add-sanitizers.so").string()));
}

/// Empty if the compiler has no such library.
std::string library_of(const std::string& compiler, const std::string& name) {
  std::string file = trimmed(harness::run({{compiler, "-print-file-name=" + name}}).output);
  if (!file.starts_with('/')) return "";
  constexpr std::uintmax_t kLongestScript = 1000;
  if (fs::file_size(file) > kLongestScript) return file;
  // Red Hat's is a script for the linker: `INPUT ( /usr/lib64/libasan.so.8.0.0 )`.
  for (const std::string& word : split(harness::contents_of(file), ' ')) {
    if (word.starts_with('/')) return word;
  }
  return "";
}

/// What a process must load before all else to run that compiler's code.
std::string runtime_of(const std::string& compiler) {
  if (fs::path(compiler).filename().string().find("clang") == std::string::npos) {
    return joined({library_of(compiler, "libasan.so"), library_of(compiler, "libubsan.so")}, " ");
  }
  utsname system{};
  uname(&system);
  // Its name depends on how Clang's folders are laid out.
  const std::string own =
      library_of(compiler, fmt::format("libclang_rt.asan-{}.so", system.machine));
  return own.empty() ? library_of(compiler, "libclang_rt.asan.so") : own;
}

}  // namespace

harness::SanitizedTree build_sanitized(Workspace& workspace, harness::Side side,
                                       harness::Location location,
                                       const harness::RunSettings& settings) {
  const auto obstacle = [&](const char* what) {
    return harness::Fault(harness::Fault::Kind::raised, side, what);
  };
  if (location.library.empty() || location.build.empty())
    throw obstacle("has no `build:` of a `library:`");
  location.build.insert(0, sanitizing_preamble());
  harness::BuiltTree site = workspace.build(side, location, settings);
  const std::vector<std::string> compilers =
      split(harness::contents_of(site.working_folder() / kCompilersLog), '\n');
  if (compilers.empty() ||
      harness::contents_of(site.tree / location.library).find("__asan_init") == std::string::npos) {
    throw obstacle("is not compiled by a GCC or Clang that takes flags from the gate");
  }
  std::string runtime = runtime_of(compilers.back());
  if (runtime.empty()) throw obstacle("has a compiler with no sanitizer runtime");
  return {std::move(site), std::move(runtime)};
}

}  // namespace kg::build
