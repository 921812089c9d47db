#include "harness/verify/kernelbench.hpp"

#include "harness/model/random.hpp"
#include "harness/tensors/summary.hpp"

namespace kg::harness {

bool holds_labels(const Tensor& tensor) {
  constexpr std::int64_t kGlance = 4096;
  // Attention masks fill with -1e4, -1e9 or the least number in place of minus infinity.
  constexpr double kMaskFiller = -9000;
  Tensor start = as_real(tensor);
  start.shape = {std::min(start.size(), kGlance)};
  start.strides = {1};
  const Summary summary = summarise(start);
  // Large values in 16 bits are whole numbers by accident.
  return summary.not_finite > 0 || summary.least <= kMaskFiller ||
         (summary.whole_numbers && summary.magnitude * epsilon_of(tensor.dtype) < 0.25);
}

void KernelBenchInputs::find_fixed(const std::vector<Argument>& first,
                                   const std::vector<Argument>& second) {
  std::set<std::string> labels;
  bool any_fresh = false;
  for (std::size_t index = 0; index < std::min(first.size(), second.size()); ++index) {
    const Tensor* one = first[index].tensor();
    const Tensor* two = second[index].tensor();
    if (one == nullptr || two == nullptr) continue;
    if (!identical(*one, *two)) {
      any_fresh = true;
    } else if (is_floating(one->dtype)) {
      (holds_labels(*one) ? labels : fixed_).insert(first[index].name);
    }
  }
  // Beside random data, a tensor of ones is a mask. Alone, it is the data.
  if (!any_fresh && fixed_.empty()) fixed_ = labels;
}

void KernelBenchInputs::vary(std::vector<Argument>& leaves, const Trial& trial) const {
  for (std::size_t turn = 0; Argument& argument : leaves) {
    const Tensor* tensor = argument.tensor();
    if (tensor == nullptr || !is_floating(tensor->dtype)) continue;
    if (fixed_.contains(argument.name)) {
      argument.held = jittered(*tensor, derive(trial.seed, argument.name));
    } else if (holds_labels(*tensor)) {
      continue;
    }
    argument.free = true;
    argument.held = redistributed(*argument.tensor(), trial.distribution_of(argument.name, turn++));
  }
}

}  // namespace kg::harness
