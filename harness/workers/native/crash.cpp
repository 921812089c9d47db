#include "harness/workers/native/crash.hpp"

#include <dlfcn.h>
#include <execinfo.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>

#include "harness/workers/native/guarded_memory.hpp"

// Nothing in the handler allocates, since the crash may have come from inside malloc.
namespace kg::harness::native {
namespace {

/// Those of the handler and of the signal's return.
constexpr int kOwnFrames = 2;
constexpr int kMostFrames = 12;

std::string& crashing_tree() {
  static std::string tree;
  return tree;
}

template <typename... Values>
void log_crash(fmt::format_string<Values...> format, Values&&... values) {
  std::array<char, 400> text{};
  const char* end =
      fmt::format_to_n(text.data(), text.size(), format, std::forward<Values>(values)...).out;
  [[maybe_unused]] const ssize_t written =
      write(STDERR_FILENO, text.data(), static_cast<std::size_t>(end - text.data()));
}

bool print_source_line(const char* file, std::ptrdiff_t offset) {
  std::array<char, 24> address{};
  fmt::format_to_n(address.data(), address.size() - 1, "{:#x}", offset);
  const std::array<const char*, 5> words{"addr2line", "-fCipse", file, address.data(), nullptr};
  pid_t child = 0;
  int status = 0;
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): it does not write to them
  char* const* arguments = const_cast<char* const*>(words.data());
  return posix_spawnp(&child, words[0], nullptr, nullptr, arguments, environ) == 0 &&
         waitpid(child, &status, 0) == child && status == 0;
}

/// False at the worker's own code, where the kernel's frames end.
bool print_frame(int number, const char* address) {
  Dl_info own{};
  Dl_info info{};
  dladdr(&crashing_tree(), &own);
  if (dladdr(address, &info) == 0) {
    log_crash("  #{} {}\n", number, fmt::ptr(address));
    return true;
  }
  if (info.dli_fbase == own.dli_fbase) return false;
  const std::string_view file = info.dli_fname;
  const std::ptrdiff_t offset = address - static_cast<const char*>(info.dli_fbase);
  log_crash("  #{} {}+{:#x} ", number, file.substr(file.rfind('/') + 1), offset);
  if (!file.starts_with(crashing_tree()) || !print_source_line(info.dli_fname, offset)) {
    log_crash("{}\n", info.dli_sname != nullptr ? info.dli_sname : "");
  }
  return true;
}

void print_cause(int signal, const siginfo_t& info) {
  if (signal != SIGSEGV) return;
  if (const GuardedMemory* memory = GuardedMemory::guarding(info.si_addr)) {
    const std::ptrdiff_t offset = static_cast<const std::byte*>(info.si_addr) - memory->data();
    log_crash("The kernel reads or writes {} of {}: byte {} of {}.\n",
              offset < 0 ? "before the start" : "past the end", memory->name(), offset,
              memory->size());
  } else if (info.si_code == SI_KERNEL) {
    log_crash("An aligned load or store met an unaligned address, or a pointer is wild.\n");
  } else if (info.si_code > 0) {
    log_crash("The kernel touched the address {}.\n", info.si_addr);
  }
}

void on_crash(int signal, siginfo_t* info, void* /*context*/) {
  // Where several threads crash, the first speaks and then ends them all.
  static std::atomic<pid_t> speaker;
  const pid_t before = speaker.exchange(getpid());
  while (before == getpid()) pause();
  print_cause(signal, *info);
  std::array<void*, kOwnFrames + kMostFrames> frames{};
  const int count = backtrace(frames.data(), frames.size());
  log_crash("Backtrace:\n");
  for (int at = kOwnFrames; at < count; ++at) {
    // A return address may belong to the line after the call.
    const char* address = static_cast<char*>(frames.at(at)) - (at > kOwnFrames ? 1 : 0);
    if (!print_frame(at - kOwnFrames, address)) break;
  }
  static_cast<void>(std::signal(signal, SIG_DFL));
  static_cast<void>(raise(signal));
}

}  // namespace

void explain_crashes(std::string tree) {
  crashing_tree() = std::move(tree);
  // Its first call loads the unwinder.
  void* frame = nullptr;
  backtrace(&frame, 1);
  // For a kernel that has used up the stack.
  static std::array<std::byte, 256 << 10> spare_stack;
  const stack_t stack{.ss_sp = spare_stack.data(), .ss_size = spare_stack.size()};
  sigaltstack(&stack, nullptr);
  constexpr std::array kCrashes{SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};
  struct sigaction action{};
  action.sa_sigaction = on_crash;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  // A second crash inside the handler then ends the process at once.
  for (const int signal : kCrashes) sigaddset(&action.sa_mask, signal);
  for (const int signal : kCrashes) {
    struct sigaction before{};
    // A sanitizer's handler says more.
    if (sigaction(signal, nullptr, &before) == 0 && before.sa_handler == SIG_DFL) {
      sigaction(signal, &action, nullptr);
    }
  }
}

}  // namespace kg::harness::native
