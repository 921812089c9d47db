#include "gate/report/accept_labels.hpp"

#include <array>

#include "gate/support/text.hpp"

namespace kg::report {
namespace {

constexpr std::array<std::string_view, 2> kLabelPrefixes{"kernelgate:accept:", "kg:"};
/// On GitHub and Gitea.
constexpr std::size_t kLongestLabel = 50;

}  // namespace

std::optional<std::string> accept_in(std::string_view label) {
  for (const std::string_view prefix : kLabelPrefixes) {
    if (lowered(label).starts_with(prefix)) return trimmed(label.substr(prefix.size()));
  }
  return std::nullopt;
}

std::string accept_label(const std::string& kernel, const std::string& check) {
  const std::string who = kernel.empty() ? "*" : kernel;
  const std::string what = check.empty() ? "*" : check;
  for (const std::string& pattern : {who + ":" + what, who + ":*", "*:" + what}) {
    // GitLab parts labels at commas.
    if (pattern == "*:*" || pattern.find(',') != std::string::npos) continue;
    for (const std::string_view prefix : kLabelPrefixes) {
      std::string label = std::string(prefix) + pattern;
      if (width_of(label) <= kLongestLabel) return label;
    }
  }
  return kAcceptLabel;
}

}  // namespace kg::report
