#include "gate/run/accepts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "gate/config/config.hpp"
#include "gate/report/accept_labels.hpp"
#include "gate/support/errors.hpp"
#include "gate/support/text.hpp"

namespace kg::run {
namespace {

[[noreturn]] void refuse_unknown(const char* what, const std::string& given,
                                 const std::vector<std::string>& names) {
  throw UsageError(fmt::format("--accept: there is no {} \"{}\"{}", what, given,
                               config::suggestion(given, names)));
}

}  // namespace

std::string Part::whole() const { return joined({case_name, subject}, "/"); }

bool Accepts::Reading::names(const std::string& its_kernel, std::string_view its_check) const {
  return (kernel == "*" || kernel == its_kernel) && (check == "*" || check == its_check);
}

Accepts::Accepts(const std::vector<std::string>& patterns) {
  for (const std::string& pattern : patterns) {
    const std::size_t first = pattern.find(':');
    if (first == pattern.npos && pattern.starts_with('#')) {
      digests_.push_back(lowered(pattern));
      continue;
    }
    if (first == pattern.npos || first == 0) {
      throw UsageError(fmt::format(
          "--accept takes KERNEL:CHECK or KERNEL:CHECK:PART, such as 'attention:speed' or '*:*', "
          "and not \"{}\"",
          pattern));
    }
    std::vector<Reading>& readings = patterns_.emplace_back();
    std::vector<std::string> words;
    for (std::size_t colon = first, next = 0; colon != pattern.npos; colon = next) {
      next = pattern.find(':', colon + 1);
      const std::string& check = words.emplace_back(pattern.substr(colon + 1, next - colon - 1));
      if (check != "*" && !harness::check_named(check)) continue;
      readings.push_back(
          {pattern.substr(0, colon), check, next == pattern.npos ? "*" : pattern.substr(next + 1)});
    }
    if (readings.empty()) {
      refuse_unknown("check", words.front(),
                     {harness::kCheckNames.begin(), harness::kCheckNames.end()});
    }
  }
}

void Accepts::require_known(const std::vector<std::string>& kernels) const {
  const auto is_known = [&](const Reading& reading) {
    return reading.kernel == "*" || std::ranges::count(kernels, reading.kernel) > 0;
  };
  for (const std::vector<Reading>& readings : patterns_) {
    if (std::ranges::none_of(readings, is_known)) {
      refuse_unknown("kernel", readings.front().kernel, kernels);
    }
  }
}

bool Accepts::covers(const std::string& kernel, std::string_view check, const Part& part) const {
  const report::Finding finding{
      .kernel = kernel, .check = std::string(check), .part = part.whole()};
  const auto fits = [&](const Reading& reading) {
    const auto is_named = [&](const std::string& name) {
      return !name.empty() && reading.part == name;
    };
    return reading.names(kernel, check) && (harness::fits_pattern(reading.part, finding.part) ||
                                            is_named(part.case_name) || is_named(part.subject));
  };
  return std::ranges::any_of(patterns_ | std::views::join, fits) ||
         std::ranges::count(digests_, report::short_accept(finding)) > 0;
}

bool Accepts::may_cover(const std::string& kernel, std::string_view check) const {
  return !digests_.empty() ||
         std::ranges::any_of(patterns_ | std::views::join,
                             [&](const Reading& reading) { return reading.names(kernel, check); });
}

}  // namespace kg::run
