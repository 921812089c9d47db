#include "harness/verify/checks/checks.hpp"

namespace kg::harness::checks {

std::string incoming_gradient(TrialRunner& trials) {
  if (!trials.verifier.settings.backward) return "the config does not say `backward: true`";
  using Layout = IncomingGradient::Layout;
  const Trial plain = trials.trial();
  const Inputs inputs = trials.verifier.maker.make(plain);
  const bool may_write =
      trials.sides.reference.call(inputs, {.observe = true}).effects.wrote_incoming_gradient;
  if (!may_write &&
      trials.call_head(plain, inputs, {.observe = true}).effects.wrote_incoming_gradient) {
    TrialRunner::fail(
        plain,
        {"overwrites the incoming gradient, which another branch of the graph may still read"});
  }
  for (const Layout layout : {Layout::expanded, Layout::transposed, Layout::row_gaps}) {
    Trial trial = trials.trial();
    trial.gradient_layout = layout;
    trials.attempt(trial);
  }
  Trial second = trials.trial();
  second.second_backward = true;
  trials.attempt_leniently({second}, "in a second backward pass");
  return "expanded, transposed and strided incoming gradients, and a second backward pass";
}

}  // namespace kg::harness::checks
