#include "harness/verify/checks/checks.hpp"

namespace kg::harness::checks {

bool are_coarse(const std::vector<Argument>& inputs) {
  return std::ranges::any_of(inputs, [](const Argument& input) {
    return epsilon_of(input.tensor()->dtype) > epsilon_of(DType::float32);
  });
}

std::vector<Argument> some_of(std::vector<Argument> inputs, std::size_t most, Random& random) {
  if (inputs.size() <= most) return inputs;
  random.shuffle(inputs);
  inputs.resize(most);
  return inputs;
}

void attempt_beyond_seen(TrialRunner& trials, const std::vector<Trial>& all) {
  try {
    trials.attempt_all(all);
  } catch (Failure& failure) {
    failure.details.emplace_back(
        "if its values never leave the `seen_range:`, promise that by making it a `range:`");
    throw;
  }
}

std::string listed(const std::vector<std::string>& names) {
  constexpr std::size_t kMostNames = 6;
  std::string text;
  for (const std::string& name : std::span(names).first(std::min(names.size(), kMostNames))) {
    text += (text.empty() ? "`" : ", `") + name + "`";
  }
  if (names.size() > kMostNames)
    text += " and " + std::to_string(names.size() - kMostNames) + " more";
  return text;
}

std::string listed(const std::vector<Argument>& inputs) {
  std::vector<std::string> names;
  std::ranges::transform(inputs, std::back_inserter(names), &Argument::name);
  return listed(names);
}

}  // namespace kg::harness::checks
