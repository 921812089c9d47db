#include "gate/run/labels.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/report/accept_labels.hpp"
#include "gate/run/accepts.hpp"
#include "gate/support/errors.hpp"
#include "gate/support/text.hpp"

namespace kg::run {

std::vector<report::Warning> take_labels(Request& request,
                                         const std::vector<std::string>& kernels) {
  const bool has_options = !request.accepts.empty() && request.accepts_source.empty();
  std::vector<report::Warning> warnings;
  std::size_t taken = 0;
  for (const std::string& label : request.accept_labels) {
    const std::vector<std::string> pattern{report::accept_in(label).value_or("")};
    try {
      Accepts(pattern).require_known(kernels);
    } catch (const UsageError& error) {
      warnings.push_back({fmt::format("the label `{}` accepts nothing here", label),
                          replaced(replaced(error.what(), "--accept: ", ""), "--accept", "it"),
                          "unless it is for another job, use the label that the comment names"});
      continue;
    }
    if (std::ranges::count(request.accepts, pattern[0]) == 0) request.accepts.push_back(pattern[0]);
    ++taken;
  }
  if (taken > 0) {
    const bool several = taken > 1 || !request.accepts_source.empty();
    request.accepts_source =
        joined({has_options ? "--accept" : "", several ? "labels" : "a label"}, " and ");
  }
  return warnings;
}

}  // namespace kg::run
