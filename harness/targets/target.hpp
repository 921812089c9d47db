#pragma once

#include <functional>
#include <memory>

#include "harness/model/measures.hpp"
#include "harness/model/verification.hpp"
#include "harness/sampling/pair_source.hpp"

namespace kg::harness {

/// What tells a cell from its target's others. A part that does not apply is empty.
struct CellName {
  std::string case_name;
  std::string runtime;
  std::string device;
  std::string dtype;
  std::optional<std::int64_t> batch;
};

struct TargetCell {
  CellName name;
  /// Why it is not to be timed, if it is not.
  std::string untimed_because;
  /// Whether it is compiled for itself, and so must be verified again.
  bool compiled = false;
  bool has_profile = false;
};

/// The config asks for what cannot be run. what() goes after the entry's name.
struct Misconfigured : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// What one thread needs to verify targets while other threads verify others.
struct Lane {
  Lane() = default;
  Lane(const Lane&) = delete;
  Lane& operator=(const Lane&) = delete;
  virtual ~Lane() = default;
};

/// `starved`: a worker ran out of time or was killed, which may be the other lanes' doing.
enum class Stay { untroubled, starved };

/// One entry of the config, as the gate sees it. Cells and groups go by their place in cells() and
/// groups(). Whatever runs a side's code may throw Fault or Unsuitable.
class Target {
 public:
  using OnCheck = std::function<void(Check)>;

  Target() = default;
  Target(const Target&) = delete;
  Target& operator=(const Target&) = delete;
  virtual ~Target() = default;

  /// The checks that get a line in the report, whether they run or not.
  [[nodiscard]] virtual std::vector<Check> checks() const = 0;
  /// As far as they are known. After load() the list is final.
  [[nodiscard]] virtual std::vector<TargetCell> cells() const = 0;

  /// Starts afresh. With `head_alone`, head stands in for a base that is missing or broken.
  virtual void build(bool head_alone) = 0;
  /// Gives notes for the report. Throws Misconfigured.
  virtual std::vector<std::string> load() = 0;

  /// Builds and loads base alone, after head has failed to. Throws Fault if base fails too.
  virtual void try_base() {}

  /// The sets of cells that are verified together, each by the name that they share.
  [[nodiscard]] virtual std::vector<CellName> groups() const { return {}; }
  /// Learns what a right result is. Timing needs that too.
  virtual void study(std::size_t /*group*/) {}
  virtual Verification verify(std::size_t /*group*/, const OnCheck& /*on_check*/) { return {}; }
  virtual std::optional<Provenance> provenance(Side /*side*/) { return std::nullopt; }

  /// For a cell that is `compiled`.
  virtual Compilation compile(std::size_t /*cell*/, Side /*side*/) { return {}; }
  virtual Verification verify_compiled(std::size_t /*cell*/, const OnCheck& /*on_check*/) {
    return {};
  }

  /// In a new process. Both sides get the same inputs in the same `attempt`.
  virtual std::optional<MemoryUse> memory(std::size_t /*cell*/, Side /*side*/, int /*attempt*/) {
    return std::nullopt;
  }
  /// Why the change cannot alter the cell's speed. Empty unless that has been shown.
  virtual std::string unchanged(std::size_t /*cell*/) { return {}; }
  /// After unchanged() gave nothing: the part of the change that may reach the cell, if known.
  [[nodiscard]] virtual std::string reached_by(std::size_t /*cell*/) const { return {}; }
  /// With `judges`, a wrong result in a timed call is a Failure. The target must outlive it.
  virtual std::unique_ptr<PairSource> pairs(std::size_t cell, bool judges) = 0;
  /// As pairs(), of both sides built again with every function and loop aligned alike. Null for
  /// code that the target does not build. Throws Fault if there is no such build to be had.
  virtual std::unique_ptr<PairSource> aligned_pairs(std::size_t /*cell*/, bool /*judges*/) {
    return nullptr;
  }
  /// For a cell that `has_profile`. Writes a Chrome trace where `trace` is not empty.
  virtual CallProfile profile(std::size_t /*cell*/, Side /*side*/,
                              std::optional<double> /*known_call_ns*/,
                              const std::filesystem::path& /*trace*/) {
    return {};
  }

  /// Ends every process. Later calls start new ones.
  virtual void rest() = 0;

  /// In a lane it may be built, loaded, verified and weighed, but neither compiled nor timed.
  [[nodiscard]] virtual bool fits_a_lane() const { return false; }
  virtual void enter(Lane& /*lane*/) {}
  /// Also rests.
  virtual Stay leave_lane() { return Stay::untroubled; }
};

}  // namespace kg::harness
