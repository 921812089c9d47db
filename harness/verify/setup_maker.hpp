#pragma once

#include "harness/verify/callable.hpp"
#include "harness/verify/trial.hpp"

namespace kg::harness {

/// The trained weights with new values.
std::vector<Weight> updated_weights(const Setup& setup, std::uint64_t seed);

/// How a trial's `only` names an argument of the constructor.
inline std::string init_name(const std::string& argument) { return "init." + argument; }

/// Makes the weights that both sides of a module get.
class SetupMaker {
 public:
  SetupMaker(ProjectCode& project, const Workload& workload, DType dtype, std::uint64_t seed);

  /// `constants` tells the constant inputs of one trial from those of another.
  std::shared_ptr<const Setup> make(const Trial& trial, const Sizes& file_sizes,
                                    const std::string& constants);

  /// From now on this state is restored before a call, and compared after it.
  void watch(std::vector<StateSlot> written) { written_ = std::move(written); }
  /// For a module that does not run unless its plain attributes have the cell's dtype too. False
  /// if that would change nothing.
  bool cast_all_attributes();

 private:
  [[nodiscard]] MakeRequest request_for(const Trial& trial, const Sizes& file_sizes) const;
  Setup construct(const MakeRequest& request, bool as_constructed);
  std::set<std::string> random_weights(MakeRequest request, const Setup& setup);

  ProjectCode& project_;
  std::vector<Argument> init_;
  DType dtype_;
  std::uint64_t seed_;
  std::vector<StateSlot> written_;
  bool has_uncast_attributes_ = false;
  bool casts_all_attributes_ = false;
  /// The latest module, and in words all that it depends on.
  std::optional<std::pair<std::string, Setup>> latest_;
};

}  // namespace kg::harness
