#include "gate/record/lines.hpp"

#include <algorithm>
#include <fstream>

#include "gate/config/places.hpp"

namespace kg::record {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

SeenTensor tensor_from(const json& form, const json& contents) {
  SeenTensor tensor{.dtype = form.at("dtype"),
                    .device = form.at("device"),
                    .shape = form.at("shape").get<Lengths>(),
                    .strides = form.at("strides").get<Lengths>()};
  const json& held = contents.at(form.at("index").get<std::size_t>());
  if (const json& ends = held.at("ends"); !ends.empty()) tensor.values = {ends.at(0), ends.at(1)};
  held.at("specials").get_to(tensor.specials);
  held.at("exact").get_to(tensor.exact);
  held.at("has_ties").get_to(tensor.has_ties);
  held.at("is_sorted").get_to(tensor.is_sorted);
  held.at("data").get_to(tensor.data);
  held.at("requires_grad").get_to(tensor.requires_grad);
  held.at("written").get_to(tensor.written);
  return tensor;
}

// NOLINTNEXTLINE(misc-no-recursion): the observer describes only a few levels.
std::vector<Seen> values_from(const json& items, const json& contents) {
  using Kind = Seen::Kind;
  static const std::map<std::string, Kind> kinds{
      {"tensor", Kind::tensor}, {"NoneType", Kind::none},   {"bool", Kind::flag},
      {"int", Kind::whole},     {"float", Kind::real},      {"str", Kind::text},
      {"named", Kind::named},   {"literal", Kind::literal}, {"list", Kind::list},
      {"map", Kind::map},       {"object", Kind::object},   {"other", Kind::other}};
  std::vector<Seen> values;
  for (const json& item : items) {
    Seen& value = values.emplace_back(Seen{.kind = kinds.at(item.at("kind")),
                                           .key = item.at("key"),
                                           .text = item.value("text", ""),
                                           .annotated = item.value("typed", false),
                                           .symbol = item.value("symbol", ""),
                                           .is_rigid = item.value("is_rigid", false)});
    const std::string passed = item.value("passed", "");
    if (passed == "VAR_KEYWORD") value.passed = Seen::Passed::by_name;
    if (passed == "VAR_POSITIONAL" || passed == "POSITIONAL_ONLY") {
      value.passed = Seen::Passed::by_position;
    }
    if (value.kind == Kind::tensor) value.tensor = tensor_from(item, contents);
    if (item.contains("items")) value.items = values_from(item.at("items"), contents);
  }
  return values;
}

/// As the config's own input for them.
Seen earlier_calls_from(const json& earlier, Call& call) {
  Seen calls{.kind = Seen::Kind::list, .key = config::kEarlierCalls};
  for (const json& each : earlier) {
    calls.items.push_back(
        {.kind = Seen::Kind::map, .items = values_from(json::array({each}), each.at("contents"))});
    std::ranges::move(values_from(each.at("defaults"), {}), std::back_inserter(call.defaults));
  }
  return calls;
}

Call call_from(const json& line, const fs::path& root) {
  const json& callee = line.at("callee");
  Call call{.callee = {.module = callee.at("module"),
                       .file = callee.at("file").get<std::string>(),
                       .name = callee.at("name"),
                       .needs_construction = callee.at("kind") == "method"},
            .backward = line.at("backward"),
            .gives = line.at("gives"),
            .seconds = line.at("seconds"),
            .python = line.at("python")};
  callee.at("axes").get_to(call.callee.axes);
  callee.at("asked").get_to(call.callee.asked);
  call.callee.is_unbound = callee.at("kind") == "unbound";
  call.callee.exporter = callee.value("exporter", "");
  if (callee.contains("code")) {
    call.callee.code_file = callee.at("code").at(0).get<std::string>();
    call.callee.code_line = callee.at("code").at(1);
  }
  if (!line.contains("arguments")) return call;
  line.at("lines").get_to(call.evidence.lines);
  line.at("usages").get_to(call.usages);
  call.is_direct = std::ranges::any_of(line.at("callers"), &json::empty);
  for (const json& each : line.at("callers")) {
    if (!each.empty()) call.callers.emplace(each.at(0).get<std::string>(), each.at(1));
  }
  call.takes_numpy = line.value("takes_numpy", false);
  for (const std::string& folder : line.at("path").get<std::vector<std::string>>()) {
    const auto inside = config::path_within(root, folder);
    if (inside && inside->find("site-packages") == std::string::npos &&
        inside->find("lib/python") == std::string::npos) {
      call.python_path.push_back(*inside);
    }
  }
  call.arguments = values_from(line.at("arguments"), line.at("contents"));
  if (callee.at("kind") == "autograd") {
    for (Seen& argument : *call.arguments) argument.passed = Seen::Passed::by_position;
  }
  if (line.value("init", json()).is_array()) call.init = values_from(line.at("init"), {});
  call.defaults = values_from(line.at("defaults"), {});
  if (line.contains("training")) call.training = line.at("training").get<bool>();
  if (!line.at("earlier").empty()) {
    call.arguments->insert(call.arguments->begin(), earlier_calls_from(line.at("earlier"), call));
  }
  for_each_seen(*call.arguments, [&](const Seen& value) {
    if (value.tensor.has_ties) call.usages.emplace("ties");
  });
  return call;
}

void note_tests(const json& line, const fs::path& root, TestsSeen& tests) {
  if (line.contains("due")) {
    tests.due.merge(line.at("due").get<std::map<std::string, std::string>>());
    tests.files.merge(line.at("files").get<std::set<std::string>>());
    return;
  }
  const std::string test = line.at("test");
  if (!line.at("ending").get<std::string>().empty()) tests.finished.insert(test);
  if (line.at("ending") == "passed") tests.passed.insert(test);
  auto& ran = tests.ran[test];
  for (const json& place : line.at("ran")) {
    ran.emplace(fs::path(place.at(0).get<std::string>()).lexically_relative(root), place.at(1));
  }
}

/// A later line on the same calls replaces an earlier one.
void read_file_of_lines(const fs::path& file, const fs::path& root, Observed& observed) {
  std::map<std::string, std::size_t> places;
  std::vector<Call>& calls = observed.calls;
  std::ifstream in(file);
  for (std::string text; std::getline(in, text);) {
    const json line = json::parse(text, nullptr, false);
    // A process that is killed may leave half a line.
    if (line.is_discarded()) continue;
    observed.lost_hook = observed.lost_hook || line.contains("lost_hook");
    observed.imported = observed.imported || line.value("imported", false);
    if (line.contains("due") || line.contains("test")) note_tests(line, root, observed.tests);
    if (!line.contains("id")) continue;
    const auto [place, is_new] = places.emplace(line.at("id"), calls.size());
    (is_new ? calls.emplace_back() : calls[place->second]) = call_from(line, root);
  }
}

}  // namespace

void read_lines(const fs::path& folder, const fs::path& root, Observed& observed) {
  for (const auto& file : fs::directory_iterator(folder)) {
    if (file.path().extension() == ".jsonl") read_file_of_lines(file.path(), root, observed);
  }
}

Seen plain_value_from(const json& item) { return values_from(json::array({item}), {}).front(); }

json json_of(const std::vector<Region>& regions, const fs::path& root) {
  json by_file = json::object();
  for (const Region& each : regions) {
    by_file[(root / each.file).string()].push_back({each.first, each.last, each.number});
  }
  return by_file;
}

std::string dumped(const json& value) {
  return value.dump(-1, ' ', true, json::error_handler_t::replace);
}

}  // namespace kg::record
