#include "harness/process/launch.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <sstream>

#include "harness/process/packets.hpp"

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
  // The gate's own way with signals is not the command's.
  for (int number = 1; number < NSIG; ++number) static_cast<void>(signal(number, SIG_DFL));
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  cpu_set_t cores;
  CPU_ZERO(&cores);
  for (const int core : command.cores) CPU_SET(core, &cores);
  if (!command.cores.empty()) sched_setaffinity(0, sizeof cores, &cores);
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  const int count = static_cast<int>(descriptors.size());
  for (int& fd : descriptors) fd = fcntl(fd, F_DUPFD_CLOEXEC, count);
  for (int target = 0; const int fd : descriptors) dup2(fd, target++);
  if (chdir(command.folder.c_str()) != 0) return;

  std::vector<std::string> arguments = command.arguments;
  std::vector<std::string> variables;
  for (const auto& [name, value] : command.environment) {
    variables.push_back(fmt::format("{}={}", name, value));
  }
  std::vector<char*> environment = pointers_to(variables);
  environ = environment.data();
  execvp(arguments.at(0).c_str(), pointers_to(arguments).data());
}

}  // namespace

std::string packed(const Command& command) {
  std::string bytes;
  const auto add = [&](const std::string& field) {
    bytes.append(field, 0, field.find('\0')).push_back('\0');
  };
  add(std::filesystem::absolute(command.folder.empty() ? "." : command.folder));
  add(command.offline ? "offline" : "");
  add(command.memory_limit ? std::to_string(*command.memory_limit) : "");
  add(std::to_string(command.cores.size()));
  for (const int core : command.cores) add(std::to_string(core));
  add(std::to_string(command.arguments.size()));
  for (const std::string& argument : command.arguments) add(argument);
  for (const auto& [name, value] : command.environment) {
    add(name);
    add(value);
  }
  return bytes;
}

Command unpacked(const std::string& bytes) {
  std::istringstream in(bytes);
  const auto next = [&] {
    std::string field;
    std::getline(in, field, '\0');
    return field;
  };
  Command command{.folder = next(), .environment = {}, .offline = !next().empty()};
  if (const std::string limit = next(); !limit.empty()) command.memory_limit = std::stoull(limit);
  command.cores.resize(std::stoull(next()));
  for (int& core : command.cores) core = std::stoi(next());
  command.arguments.resize(std::stoull(next()));
  for (std::string& argument : command.arguments) argument = next();
  for (std::string name = next(); in; name = next()) command.environment[name] = next();
  return command;
}

pid_t launch(const Command& command, const std::vector<int>& descriptors) {
  auto [failure, failure_writer] = socket_pair(SOCK_STREAM);
  const pid_t parent = getpid();
  const pid_t pid = fork();
  if (pid < 0) return -errno;
  if (pid == 0) {
    const int writer = fcntl(failure_writer.get(), F_DUPFD_CLOEXEC, descriptors.size());
    become(command, descriptors, parent);
    const int error = errno;
    [[maybe_unused]] const ssize_t written = write(writer, &error, sizeof error);
    _exit(127);
  }
  failure_writer = Descriptor();
  int error = 0;
  return read(failure.get(), &error, sizeof error) > 0 ? -error : pid;
}

bool can_go_offline() {
  const pid_t pid = fork();
  if (pid == 0) _exit(leave_network() ? 0 : 1);
  int status = 1;
  return pid > 0 && waitpid(pid, &status, 0) == pid && status == 0;
}

}  // namespace kg::harness
