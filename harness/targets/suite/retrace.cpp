#include "harness/targets/suite/retrace.hpp"

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>

#include "harness/targets/suite/suite_tree.hpp"

namespace kg::harness {

std::map<std::string, Lines> retrace_tests(Driver& driver, const Survey& survey,
                                           const std::set<std::string>& names, const Watch& watch,
                                           bool offline) {
  const std::set<std::string> files = watch.python_files();
  const auto is_changed = [&](const std::string& file) { return files.contains(file); };
  if (names.empty() || std::ranges::none_of(survey.provenance.files, is_changed)) return {};
  const SuiteTree& tree = *survey.tree;
  BuiltTree site = tree.site();
  const std::filesystem::path orders = tree.fresh_file().concat(".follow");
  std::ofstream(orders) << nlohmann::json{{"root", site.tree}, {"files", files}}.dump(
      -1, ' ', false, nlohmann::json::error_handler_t::replace);
  site.environment["KERNELGATE_FOLLOW"] = orders;
  const Survey again = driver.survey(
      std::make_shared<SuiteTree>(std::move(site), tree.settings(), tree.library(), offline),
      [&](const std::string& name) { return names.contains(name); });
  std::map<std::string, Lines> ran;
  for (const auto& [name, reading] : again.readings) ran[name] = watch.changed_among(reading.lines);
  return ran;
}

}  // namespace kg::harness
