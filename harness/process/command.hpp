#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/process/descriptor.hpp"
#include "harness/process/environment.hpp"

namespace kg::harness {

struct Command {
  /// The program is looked for on the PATH of `environment`.
  std::vector<std::string> arguments;
  /// Empty: the gate's own.
  std::filesystem::path folder;
  Environment environment = current_environment();
  /// Enter a network namespace with nothing in it, where the system allows.
  bool offline = false;
  /// A cap on each process's resident private memory. Addresses alone, of which a sanitizer takes
  /// terabytes, do not count.
  std::optional<std::uint64_t> memory_limit;
  /// The cores that it is kept to. Empty: the gate's.
  std::vector<int> cores;
};

/// A process in a group of its own. It and all that it started end with this object, or with the
/// gate.
class Child {
 public:
  /// `descriptors` become the child's 0, 1, 2 and so on. Throws if the program cannot start.
  Child(const Command& command, const std::vector<int>& descriptors);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] bool has_ended() const;
  [[nodiscard]] bool ends_within_tick() const;
  /// Ends whatever is left, and gives the child's wait status.
  int finish();

 private:
  Descriptor keeper_;
  pid_t pid_ = -1;
  std::optional<int> status_;
};

/// In place of a wait status. It is neither an exit nor a signal.
inline constexpr int kPassedMemoryLimit = -1;

/// `exited with status 2`, `was killed by SIGSEGV`.
std::string describe_status(int wait_status);
/// By a signal that no crash raises.
bool was_killed_from_outside(int wait_status);

struct RunOptions {
  std::string input;
  double timeout_seconds = 600;
  /// Treat both streams as one log, of which `errors` holds the tail.
  bool as_log = false;
};

struct Completed {
  /// The exit code; -1 after a signal or a timeout.
  int code = -1;
  /// As describe_status(), or `ran past its limit of 5 s`.
  std::string ending;
  std::string output;
  std::string errors;
  /// From outside, so that its failure says nothing of the command.
  bool killed = false;
};

Completed run(const Command& command, const RunOptions& options = {});

/// Whether Command::offline has an effect here.
bool can_go_offline();

}  // namespace kg::harness
