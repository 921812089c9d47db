#include "harness/process/command.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>

#include "harness/process/descriptor.hpp"
#include "harness/process/janitor.hpp"
#include "harness/process/waiting.hpp"

namespace kg::harness {
namespace {

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

void write_to(const char* path, const std::string& text) {
  const int fd = open(path, O_WRONLY | O_CLOEXEC);
  [[maybe_unused]] const ssize_t written = write(fd, text.data(), text.size());
  close(fd);
}

/// Without privileges, a user namespace that maps the user to itself grants the right.
bool leave_network() {
  if (unshare(CLONE_NEWNET) == 0) return true;
  const std::string user = fmt::format("{0} {0} 1", getuid());
  const std::string group = fmt::format("{0} {0} 1", getgid());
  prctl(PR_SET_DUMPABLE, 1);
  if (unshare(CLONE_NEWUSER | CLONE_NEWNET) != 0) return false;
  write_to("/proc/self/setgroups", "deny");
  write_to("/proc/self/uid_map", user);
  write_to("/proc/self/gid_map", group);
  return true;
}

/// Returns only on failure, with errno set.
void become(const Command& command, std::vector<int> descriptors, pid_t parent) {
  // A session of its own also keeps a prompt for a password from stopping the run.
  setsid();
  if (command.offline) leave_network();
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(1);
  if (command.memory_limit) {
    const rlimit limit{*command.memory_limit, *command.memory_limit};
    setrlimit(RLIMIT_DATA, &limit);
  }
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  const int count = static_cast<int>(descriptors.size());
  for (int& fd : descriptors) fd = fcntl(fd, F_DUPFD_CLOEXEC, count);
  for (int target = 0; const int fd : descriptors) dup2(fd, target++);
  if (!command.folder.empty() && chdir(command.folder.c_str()) != 0) return;

  std::vector<std::string> arguments = command.arguments;
  std::vector<std::string> variables;
  for (const auto& [name, value] : command.environment) {
    variables.push_back(fmt::format("{}={}", name, value));
  }
  std::vector<char*> environment = pointers_to(variables);
  environ = environment.data();
  execvp(arguments.at(0).c_str(), pointers_to(arguments).data());
}

bool has_ended(pid_t pid) {
  siginfo_t info{};
  waitid(P_PID, static_cast<id_t>(pid), &info, WEXITED | WNOHANG | WNOWAIT);
  return info.si_pid == pid;
}

std::array<Descriptor, 2> make_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("pipe");
  return {Descriptor(ends[0], "pipe"), Descriptor(ends[1], "pipe")};
}

}  // namespace

Child::Child(const Command& command, const std::vector<int>& descriptors) {
  auto [failure, failure_writer] = make_pipe();
  const pid_t parent = getpid();
  pid_ = fork();
  if (pid_ < 0) throw_errno("fork");
  if (pid_ == 0) {
    const int writer = fcntl(failure_writer.get(), F_DUPFD_CLOEXEC, descriptors.size());
    become(command, descriptors, parent);
    const int error = errno;
    [[maybe_unused]] const ssize_t written = write(writer, &error, sizeof error);
    _exit(127);
  }
  failure_writer = Descriptor();
  janitor::watch(pid_);
  int error = 0;
  if (read(failure.get(), &error, sizeof error) > 0) {
    finish();
    throw std::system_error(error, std::generic_category(), "cannot run " + command.arguments[0]);
  }
}

Child::~Child() { finish(); }

int Child::finish() {
  if (!status_) {
    kill(-pid_, SIGKILL);
    kill(pid_, SIGKILL);
    int status = 0;
    while (waitpid(pid_, &status, 0) < 0 && errno == EINTR) {
    }
    janitor::forget(pid_);
    status_ = status;
  }
  return *status_;
}

std::string describe_status(int wait_status) {
  if (!WIFSIGNALED(wait_status)) {
    return fmt::format("exited with status {}", WEXITSTATUS(wait_status));
  }
  const char* name = sigabbrev_np(WTERMSIG(wait_status));
  return name != nullptr ? fmt::format("was killed by SIG{}", name)
                         : fmt::format("was killed by signal {}", WTERMSIG(wait_status));
}

Completed run(const Command& command, const RunOptions& options) {
  const MemoryFile input(options.input);
  const MemoryFile output;
  const MemoryFile errors;
  Child child(command, {input.fd(), options.as_log ? errors.fd() : output.fd(), errors.fd()});
  // Where the kernel has no pidfd, each tick of the wait looks for the child's end instead.
  const int pidfd = static_cast<int>(syscall(SYS_pidfd_open, child.pid(), 0));
  const Descriptor ended = pidfd >= 0 ? Descriptor(pidfd, "pidfd_open") : Descriptor();
  const Stopwatch clock;
  bool timed_out = false;
  while (!timed_out && !has_ended(child.pid()) && !readable_within_tick(ended.get())) {
    errors.trim();
    timed_out = clock.seconds() > options.timeout_seconds;
  }
  const int status = child.finish();
  return {.code = WIFEXITED(status) ? WEXITSTATUS(status) : -1,
          .ending = timed_out ? fmt::format("ran past its limit of {:g} s", options.timeout_seconds)
                              : describe_status(status),
          .output = output.read(),
          .errors = options.as_log ? errors.tail() : errors.read()};
}

bool can_go_offline() {
  const pid_t pid = fork();
  if (pid == 0) _exit(leave_network() ? 0 : 1);
  int status = 1;
  return pid > 0 && waitpid(pid, &status, 0) == pid && status == 0;
}

}  // namespace kg::harness
