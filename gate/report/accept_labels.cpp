#include "gate/report/accept_labels.hpp"

#include <fmt/format.h>

#include <array>
#include <boost/crc.hpp>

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

std::string narrowest_accept(const Finding& finding) {
  const auto or_any = [](const std::string& name) { return name.empty() ? "*" : name; };
  return joined({or_any(finding.kernel), or_any(finding.check), finding.part}, ":");
}

std::string short_accept(const Finding& finding) {
  const std::string whole = narrowest_accept(finding);
  boost::crc_32_type digest;
  digest.process_bytes(whole.data(), whole.size());
  return fmt::format("#{:08x}", digest.checksum());
}

std::string accept_label(const Finding& finding) {
  const std::string pattern = narrowest_accept(finding);
  if (pattern == "*:*") return kAcceptLabel;
  for (const std::string_view prefix : kLabelPrefixes) {
    std::string label = std::string(prefix) + pattern;
    // GitLab parts labels at commas, and lets only one of a scope, which ends in `::`, stand.
    const bool is_plain = label.find(',') == label.npos && label.find("::") == label.npos;
    if (is_plain && width_of(label) <= kLongestLabel) return label;
  }
  return std::string(kLabelPrefixes.front()) + short_accept(finding);
}

}  // namespace kg::report
