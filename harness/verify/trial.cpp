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
    case Trial::Change::partly_redrawn:
      text += ", then a part of " + subject + " changed";
      break;
    case Trial::Change::reversed:
      text += ", then " + subject + " in reverse order";
      break;
  }
  if (trial.layout == Trial::Layout::transposed) text += ", transposed in memory";
  if (trial.layout == Trial::Layout::strided) text += ", with gaps between elements";
  if (trial.poison) text += fmt::format(", with new memory full of 0x{:02x}", *trial.poison);
  return text;
}

}  // namespace kg::harness
