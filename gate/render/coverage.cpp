#include "gate/render/coverage.hpp"

#include <fmt/format.h>

#include "gate/report/coverage.hpp"
#include "gate/support/format.hpp"

namespace kg::render {

std::string coverage_phrase(const report::Report& report) {
  if (!report.coverage) return "";
  const report::Coverage& coverage = *report.coverage;
  const std::string lines =
      fmt::format("{} of {} ran", coverage.ran,
                  counted(static_cast<std::size_t>(coverage.changed), "changed line"));
  const std::string files = "no entry builds " + counted(coverage.unbuilt.size(), "changed file");
  return joined({coverage.changed > 0 ? lines : "", coverage.unbuilt.empty() ? "" : files}, "; ");
}

std::vector<std::string> never_ran(const report::Report& report, std::size_t most) {
  if (!report.coverage) return {};
  std::vector<std::string> places;
  for (const report::Missed& missed : report.coverage->unbuilt) {
    places.push_back(missed.file + ", which no entry builds");
  }
  for (const report::Missed& missed : report.coverage->missed) places.push_back(place_of(missed));
  if (const std::size_t all = places.size(); all > most) {
    places.resize(most);
    places.push_back(fmt::format("and {} more", all - most));
  }
  return places;
}

}  // namespace kg::render
