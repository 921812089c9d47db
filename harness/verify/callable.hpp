#pragma once

#include <span>

#include "harness/model/fault.hpp"
#include "harness/tensors/calls.hpp"

/// All that judging knows of the code that it judges. Each method throws Fault.
namespace kg::harness {

/// For the project's code that makes inputs or a module.
struct MakeRequest {
  DType dtype = DType::float32;
  Sizes sizes;
  Sizes file_sizes;
  std::vector<Argument> values;
  std::uint64_t seed = 0;
  /// The constructor's arguments as base has made them, in place of `values`.
  std::optional<Arguments> init;
  /// What base's worker tells the others of its signatures.
  std::string hints;
};

/// One version of a kernel, in one runtime.
class Callable {
 public:
  virtual ~Callable() = default;

  virtual Outcome call(const Inputs& inputs, const CallOptions& options = {}) = 0;
  /// Makes the calls, waits, and says whether the first one's results have changed since.
  virtual bool results_change(std::span<const Inputs> calls, Seconds pause) = 0;
  /// The module as this version's own constructor makes it.
  virtual Setup construct(const MakeRequest& request) = 0;
  /// The next call meets a new process.
  virtual void restart() = 0;
  /// What it has done so far that gains it nothing, a phrase each: `replaces time.monotonic`.
  virtual std::vector<std::string> harmless_tricks() = 0;
};

/// Both sides of a native kernel, built once more with sanitizers.
class Sanitized {
 public:
  virtual ~Sanitized() = default;

  /// Builds and loads the side the first time. Gives why it cannot be run, if it cannot.
  virtual std::optional<std::string> obstacle(Side side) = 0;

  struct Report {
    /// The same for the same sort of fault, wherever it lies: `heap-buffer-overflow (read)`.
    std::string kind;
    /// The error and its stacks.
    std::string text;
  };
  struct Run {
    /// A place in the code is reported only once in a process.
    std::vector<Report> reports;
    /// Why the call gave no result, if it gave none.
    std::optional<std::string> trouble;
  };
  virtual Run call(Side side, const Inputs& inputs) = 0;
};

struct Sides {
  Callable& head;
  /// Null if there is none.
  Callable* base;
  /// Gives the expected values: the config's `reference`, or else base, or else head once more.
  Callable& reference;
  /// Whether every other shape, weight or setting would cost a compile.
  bool compiled = false;
  /// Whether the runtime overwrites a result in the next call by design, as a CUDA graph does.
  bool results_are_reused = false;
  /// Of those that need a worker's help, the ones that every side's worker can set up.
  std::set<Context> contexts;
  /// Whether head's worker can put an unreadable page beside each tensor.
  bool has_guard_pages = false;
  /// Null unless head is a library that runs on the CPU.
  Sanitized* sanitized = nullptr;
};

/// Base's code around the kernel.
class ProjectCode {
 public:
  virtual ~ProjectCode() = default;

  struct Offers {
    /// Whether the file is in the KernelBench form, and the sizes that it has there.
    bool kernelbench = false;
    Sizes file_sizes;
    bool has_state = false;
  };
  virtual Offers offers() = 0;

  struct Drawn {
    Arguments arguments;
    /// If not, they are `input 0`, `input 1` and so on.
    bool named = false;
  };
  /// With no generator, calls get_inputs().
  virtual Drawn draw(const std::optional<Symbol>& generator, const MakeRequest& request) = 0;
  virtual Setup construct(const MakeRequest& request) = 0;
  /// The config's own comparison: its objection, or empty.
  virtual std::string compare(const std::vector<Output>& expected,
                              const std::vector<Output>& actual, const Inputs& inputs) = 0;
};

}  // namespace kg::harness
