#include "gate/record/test_map.hpp"

#include <algorithm>

#include "gate/record/lines.hpp"
#include "harness/model/random.hpp"

namespace kg::record {

TestMap::TestMap(const std::string& text, std::filesystem::path tree, Outliner outliner)
    : tree_(std::move(tree)), outliner_(std::move(outliner)) {
  try {
    const auto stored = nlohmann::json::parse(text);
    stored.at("files").get_to(files_);
    stored.at("whole_files").get_to(whole_files_);
    for (const auto& each : stored.at("functions")) {
      functions_.push_back({each.at(0), each.at(1), each.at(2)});
    }
    for (const auto& [name, test] : stored.at("tests").items()) {
      tests_[name] = {test.at(0), test.at(1).get<std::set<std::size_t>>()};
    }
  } catch (const nlohmann::json::exception&) {
    tests_.clear();
    whole_files_.clear();
  }
  forget_what_is_stale();
}

std::uint64_t TestMap::digest_of(const std::string& file) const {
  return harness::derive(0, source_at(tree_ / file));
}

void TestMap::forget_what_is_stale() {
  std::set<std::string> changed;
  for (auto& [file, digest] : files_) {
    const std::uint64_t now = digest_of(file);
    if (std::exchange(digest, now) != now) changed.insert(file);
  }
  std::map<std::string, std::map<std::string, std::string>> digests;
  for (const auto& [file, outline] : outliner_(changed)) digests[file] = digests_in(outline);
  std::vector<bool> is_stale;
  for (Function& each : functions_) {
    const std::string now =
        changed.contains(each.file) ? digests[each.file][each.name] : each.digest;
    is_stale.push_back(std::exchange(each.digest, now) != now);
  }
  std::erase_if(tests_, [&](const auto& entry) {
    const Test& test = entry.second;
    const auto is_gone = [&](std::size_t each) {
      return each >= is_stale.size() || is_stale[each];
    };
    const bool goes = changed.contains(test.file) || std::ranges::any_of(test.ran, is_gone);
    if (goes) whole_files_.erase(test.file);
    return goes;
  });
}

TestPlan TestMap::plan_for(const Change& change) const {
  std::set<std::pair<std::string, std::string>> changed;
  for (const ChangedFunction& each : change.functions) changed.emplace(each.region.file, each.name);
  TestPlan plan{.spared_files = whole_files_};
  for (const auto& [name, test] : tests_) {
    const bool reaches = std::ranges::any_of(test.ran, [&](std::size_t index) {
      return changed.contains({functions_[index].file, functions_[index].name});
    });
    (reaches ? plan.first : plan.spared).push_back(name);
    if (reaches) plan.spared_files.erase(test.file);
  }
  // A file that is as it was may have new tests all the same, from a list in the library.
  if (plan.first.empty()) plan.spared_files.clear();
  return plan;
}

void TestMap::learn(const TestsSeen& seen) {
  std::set<std::string> files;
  for (const auto& [test, places] : seen.ran) {
    for (const auto& [file, line] : places) files.insert(file);
  }
  const Outlines outlines = outliner_(files);
  std::map<std::pair<std::string, std::string>, std::size_t> indices;
  for (std::size_t index = 0; index < functions_.size(); ++index) {
    indices[{functions_[index].file, functions_[index].name}] = index;
  }
  whole_files_.insert(seen.files.begin(), seen.files.end());
  for (const auto& [name, test_file] : seen.due) {
    files.insert(test_file);
    if (!seen.passed.contains(name)) {
      if (!tests_.contains(name)) whole_files_.erase(test_file);
      continue;
    }
    Test& test = tests_[name];
    test.file = test_file;
    for (const auto& [file, line] : seen.ran.at(name)) {
      const Outline& outline = outlines.at(file);
      for (const Definition& each : outline) {
        if (each.kind != Definition::Kind::function || line < each.first || line > each.last)
          continue;
        const auto [place, is_new] = indices.try_emplace({file, each.name}, functions_.size());
        if (is_new) functions_.push_back({file, each.name, digests_in(outline).at(each.name)});
        test.ran.insert(place->second);
      }
    }
  }
  for (const std::string& file : files) files_[file] = digest_of(file);
}

std::string TestMap::text() const {
  using nlohmann::json;
  json stored{{"files", files_},
              {"whole_files", whole_files_},
              {"functions", json::array()},
              {"tests", json::object()}};
  for (const Function& each : functions_) {
    stored["functions"].push_back(json::array({each.file, each.name, each.digest}));
  }
  for (const auto& [name, test] : tests_)
    stored["tests"][name] = json::array({test.file, test.ran});
  return dumped(stored);
}

}  // namespace kg::record
