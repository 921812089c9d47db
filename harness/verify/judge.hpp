#pragma once

#include <set>

#include "harness/targets/kernel/kernel_workers.hpp"
#include "harness/tensors/compare.hpp"
#include "harness/tensors/summary.hpp"

namespace kg::harness {

/// What the reference is like on ordinary inputs.
struct Traits {
  bool random = false;
  /// Random even when reseeded, so that only its statistics can be compared.
  bool unseedable = false;
  bool constant = false;
  /// The results that hold infinities or NaNs by design.
  std::set<std::string> not_finite;
  /// The positions of the arguments that it writes.
  std::set<std::size_t> writes;
  /// The usual size of each result's values.
  std::map<std::string, double> magnitudes;
  /// Of each input that the checks may scale.
  std::map<std::string, Summary> inputs;
};

struct Ruling {
  enum class Kind { agrees, proves_nothing, wrong };
  Kind kind = Kind::agrees;
  /// For `wrong`, what head does: `gives wrong values in output`.
  std::string message;
  std::vector<std::string> details;

  [[nodiscard]] bool is_wrong() const { return kind == Kind::wrong; }
};

/// Decides whether an outcome is right. Past the tolerance it asks the reference two more things:
/// its result in float64, and how far its result moves when the inputs move by a rounding.
class Judge {
 public:
  explicit Judge(KernelWorkers& workers) : workers_(workers) {}

  Ruling rule(const Inputs& inputs, const Outcome& expected, const Outcome& actual);
  /// As rule(), for many calls at one shape: errors as large as it has excused before then pass
  /// without asking again.
  Ruling rule_repeatedly(const Inputs& inputs, const Outcome& expected, const Outcome& actual);
  /// Within the tolerance, with nothing more asked.
  [[nodiscard]] bool close(const Inputs& inputs, const Outcome& expected,
                           const Outcome& actual) const;
  /// The largest RMS error of any result, relative to its scale.
  [[nodiscard]] double distance(const Inputs& inputs, const Outcome& expected,
                                const Outcome& actual) const;

  /// The outputs, and each argument that the reference writes.
  [[nodiscard]] std::vector<Output> results(const Inputs& inputs, const Outcome& outcome,
                                            const Outcome& expected) const;

  Traits traits;

 private:
  class Hearing;
  using Excused = std::map<std::string, Tolerance>;
  Ruling hear(const Inputs& inputs, const Outcome& expected, const Outcome& actual,
              Excused* excused);

  KernelWorkers& workers_;
  /// By shape, then by result.
  std::map<Sizes, Excused> excused_;
  bool has_float64_ = true;
};

/// Bit for bit, with what was written to the arguments.
bool identical(const Outcome& left, const Outcome& right);
bool identical(const std::vector<Output>& left, const std::vector<Output>& right);

}  // namespace kg::harness
