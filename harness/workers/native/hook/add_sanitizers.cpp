// Preloaded into a build. Where the process is GCC or Clang, it starts it again with the flags of
// the sanitizers, however the build found it. COMPILER_PATH would not do: a GCC that was installed
// outside /usr looks there only after its own folders.

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace {

constexpr std::array kFlags{
    "-g1", "-fno-omit-frame-pointer", "-Wno-error", "-fsanitize=address,undefined",
    // Honest vector code does these all the time, and every compiler gives them a meaning. The last
    // would give an overflow a second name, wherever the optimiser happens to know a size.
    "-fno-sanitize=alignment,shift-base,nonnull-attribute,vptr,object-size",
    // A fault that base has too must not hide the next.
    "-fsanitize-recover=address,undefined"};

/// Such as `x86_64-linux-gnu-gcc-12`.
bool is_compiler(std::string_view file) {
  const std::size_t dash = file.find_last_not_of("0123456789.");
  if (dash != file.npos && file[dash] == '-') file.remove_suffix(file.size() - dash);
  file.remove_prefix(file.find_last_of("/-") + 1);
  constexpr std::array<std::string_view, 6> kNames{"cc", "c++", "gcc", "g++", "clang", "clang++"};
  return std::ranges::count(kNames, file) > 0;
}

/// Clang leaves the runtime's symbols for the process to supply. Meson forbids that by default.
bool forbids_undefined_symbols(std::string_view argument) {
  return argument == "-Wl,--no-undefined" || argument == "-Wl,-z,defs";
}

[[gnu::constructor]] void add_sanitizers(int count, char** arguments) {
  std::array<char, PATH_MAX> program{};
  const char* log = std::getenv("KERNELGATE_COMPILERS");
  if (log == nullptr || count < 2 || std::string_view(arguments[1]).starts_with("-cc1") ||
      std::string_view(arguments[count - 1]) == kFlags.back() ||
      readlink("/proc/self/exe", program.data(), program.size() - 1) < 0 ||
      !is_compiler(program.data())) {
    return;
  }
  // The gate asks that compiler where its runtime is.
  dprintf(open(log, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666), "%s\n", program.data());
  auto** all = static_cast<const char**>(std::calloc(count + kFlags.size() + 1, sizeof(char*)));
  std::ranges::copy(
      kFlags, std::remove_copy_if(arguments, arguments + count, all, forbids_undefined_symbols));
  execv(program.data(), const_cast<char* const*>(all));
}

}  // namespace
