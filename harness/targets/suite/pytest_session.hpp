#pragma once

#include <variant>

#include "harness/process/channel.hpp"
#include "harness/targets/suite/reading.hpp"
#include "harness/targets/suite/suite_tree.hpp"
#include "harness/workers/worker.hpp"

namespace kg::harness {

/// One run of pytest with the gate's plug-in, which runs a test when it is told to. It is frozen
/// except while it answers. Each call may throw Fault.
class PytestSession {
 public:
  /// A test that has handed over its function.
  struct Held {
    /// Where the test says how often its function can be called: so many blocks of so many calls.
    int most_blocks = 0;
    std::int64_t calls = 0;
  };
  struct Block {
    double call_ns = 0;
    /// With any set-up.
    double cost_ns = 0;
  };

  /// Does not wait. `seed` is for the test's own random numbers.
  PytestSession(const SuiteTree& tree, const std::string& script, const Placement& placement,
                std::uint64_t seed);

  /// Comes first. Gives each benchmark's file, by node id.
  std::map<std::string, std::string> collect();
  /// Runs the test with a few calls of its function.
  Reading try_once(const std::string& name, bool with_results);
  /// Runs the test as far as its fixture. Gives the test's end if it does not get there.
  std::variant<Held, Reading> hold(const std::string& name);
  /// Gives the test's end if the function raises.
  std::variant<Block, Reading> time(std::int64_t calls);
  /// What the last call of the held test returned.
  ResultLeaves last_result();
  /// Lets the held test go on to its end.
  Reading release();
  /// Tears the fixtures down, and says what was loaded.
  Status end();

 private:
  std::string exchange(const std::string& request, double seconds);
  template <typename Read>
  auto ask(const std::string& request, double seconds, const Read& read);

  /// Asks for the leaves that the plug-in has at hand. Nothing if it only takes note of them.
  std::optional<ResultLeaves> look();

  const SuiteTree& tree_;
  /// Every array that was read, by its kind and its hash, since most calls repeat a result.
  std::map<std::string, Tensor> arrays_;
  std::size_t array_bytes_ = 0;
  MemoryFile log_;
  std::optional<Channel> channel_;
  std::optional<Child> child_;
  /// For a fault's message.
  std::string doing_ = "collecting its tests";
};

}  // namespace kg::harness
