#include "harness/verify/trial.hpp"

#include <fmt/format.h>

namespace kg::harness {

std::string describe(const Sizes& sizes) {
  std::string text;
  for (const auto& [name, size] : sizes) {
    text += fmt::format("{}{}={}", text.empty() ? "" : ", ", name, size);
  }
  return text.empty() ? "the kernel's own sizes" : text;
}

std::string describe_values(const Trial& trial) {
  std::string text;
  for (const Distribution& distribution : trial.distributions) {
    text += (text.empty() ? "" : "; ") + describe(distribution);
  }
  if (trial.distributions.size() > 1) text += " (an input each, in turn)";
  const std::string subject = trial.only.empty() ? "every input" : trial.only;
  switch (trial.change) {
    case Trial::Change::none:
      text += trial.only.empty() ? "" : ", for " + subject + " alone";
      break;
    case Trial::Change::redrawn:
      text += ", then " + subject + " changed";
      break;
    case Trial::Change::zeroed:
      text += ", then " + subject + " set to 0";
      break;
    case Trial::Change::halved:
      text += ", then " + subject + " halved";
      break;
    case Trial::Change::partly_redrawn:
      text += ", then a part of " + subject + " changed";
      break;
    case Trial::Change::reversed:
      text += ", then " + subject + " in reverse order";
      break;
  }
  constexpr std::array kLayouts{"",
                                ", transposed in memory",
                                ", with gaps between elements",
                                ", with gaps between rows",
                                ", at an offset in its storage",
                                ", at an unaligned address",
                                ", with channels last in memory",
                                ", spread over more than 2^31 elements"};
  text += kLayouts.at(static_cast<std::size_t>(trial.layout));
  if (trial.guard == Guard::at_end) text += ", each tensor ending at an unreadable page";
  if (trial.guard == Guard::at_start) text += ", each tensor starting after an unreadable page";
  if (const auto& patch = trial.patch) {
    const std::array<std::string, 4> parts{
        "everywhere", "in the first half of each row", "in the last half of each row",
        fmt::format("at the last index of axis {}", patch->axis)};
    text += fmt::format(", with {:g} {}", patch->value,
                        parts.at(static_cast<std::size_t>(patch->part)));
  }
  if (trial.item_contrast != 1) {
    text += fmt::format(", with every second batch item {:g} times as large", trial.item_contrast);
  }
  constexpr std::array kGradients{"", ", and a transposed incoming gradient",
                                  ", and an incoming gradient with gaps between rows",
                                  ", and an expanded incoming gradient, as .sum() gives"};
  text += kGradients.at(static_cast<std::size_t>(trial.gradient_layout));
  if (trial.beyond_seen) text += ", beyond the range that was seen";
  if (trial.exact_ties) text += ", with ties kept";
  if (trial.repeated_axis) text += fmt::format(", repeated along axis {}", *trial.repeated_axis);
  if (!trial.twin.empty()) text += ", and the same for " + trial.twin;
  constexpr std::array kContexts{"",
                                 ", under torch.autocast",
                                 ", under torch.inference_mode",
                                 ", with inputs that need a gradient",
                                 ", differentiated twice",
                                 ", while another thread repeats the earlier call",
                                 " by a stride of 0, as expand() gives",
                                 ", which is the very same tensor"};
  text += kContexts.at(static_cast<std::size_t>(trial.context));
  if (trial.second_backward) text += ", in a second backward pass over the graph";
  if (trial.carries_arguments) text += ", with the arguments that the earlier calls wrote";
  if (trial.updates_weights) text += ", after the weights were changed in place";
  if (trial.training) text += *trial.training ? ", after train()" : ", after eval()";
  if (trial.as_constructed) text += ", with the weights that each constructor sets";
  if (trial.poison) text += fmt::format(", with new memory full of 0x{:02x}", *trial.poison);
  return text;
}

}  // namespace kg::harness
