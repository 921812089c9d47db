#include "gate/record/observe.hpp"

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>

#include "gate/git/repository.hpp"
#include "gate/record/assets.hpp"
#include "gate/record/screen.hpp"
#include "gate/support/errors.hpp"
#include "gate/support/files.hpp"
#include "harness/process/foreground.hpp"
#include "harness/process/scratch.hpp"

namespace kg::record {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

/// Of one callee, in one process.
constexpr int kMostForms = 128;

bool is_test_file(const fs::path& file) {
  const std::string stem = file.stem();
  const auto holds_tests = [](const fs::path& part) {
    return part == "test" || part == "tests" || part == "testing";
  };
  return stem.starts_with("test_") || stem.ends_with("_test") || stem == "conftest" ||
         std::ranges::any_of(file.parent_path(), holds_tests);
}

json settings_for(const Watch& watch) {
  const std::string listed =
      git::Repository(watch.root)
          .run({"ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", "*.py"});
  std::vector<std::string> files;
  for (const std::string& file : split(listed, '\0')) {
    const bool is_installed = file.find("site-packages/") != std::string::npos;
    if (!watch.entries.empty() || (!is_test_file(file) && !is_installed)) {
      files.push_back(watch.root / file);
    }
  }
  return {{"root", watch.root.string()},
          {"files", files},
          {"entries", watch.entries},
          {"most_forms", kMostForms},
          {"most_stored", watch.stores_data ? kMostStored : -1}};
}

SeenTensor tensor_from(const json& form, const json& contents) {
  SeenTensor tensor{.dtype = form.at("dtype"),
                    .device = form.at("device"),
                    .shape = form.at("shape").get<Lengths>(),
                    .strides = form.at("strides").get<Lengths>()};
  // A constructor's tensors get no closer look.
  if (contents.empty()) return tensor;
  const json& held = contents.at(form.at("index").get<std::size_t>());
  if (const json& ends = held.at("ends"); !ends.empty()) tensor.values = {ends.at(0), ends.at(1)};
  held.at("specials").get_to(tensor.specials);
  held.at("data").get_to(tensor.data);
  held.at("requires_grad").get_to(tensor.requires_grad);
  held.at("written").get_to(tensor.written);
  return tensor;
}

// NOLINTNEXTLINE(misc-no-recursion): the observer describes only a few levels.
std::vector<Seen> values_from(const json& items, const json& contents) {
  using Kind = Seen::Kind;
  static const std::map<std::string, Kind> kinds{
      {"tensor", Kind::tensor}, {"NoneType", Kind::none}, {"bool", Kind::flag},
      {"int", Kind::whole},     {"float", Kind::real},    {"str", Kind::text},
      {"dtype", Kind::dtype},   {"list", Kind::list},     {"map", Kind::map},
      {"object", Kind::object}, {"other", Kind::other}};
  std::vector<Seen> values;
  for (const json& item : items) {
    Seen& value = values.emplace_back(Seen{.kind = kinds.at(item.at("kind")),
                                           .key = item.at("key"),
                                           .text = item.value("text", ""),
                                           .annotated = item.value("typed", false)});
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

Call call_from(const json& line) {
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
  if (!line.contains("arguments")) return call;
  call.arguments = values_from(line.at("arguments"), line.at("contents"));
  if (callee.at("kind") == "autograd") {
    for (Seen& argument : *call.arguments) argument.passed = Seen::Passed::by_position;
  }
  if (line.value("init", json()).is_array()) call.init = values_from(line.at("init"), {});
  call.defaults = values_from(line.at("defaults"), {});
  if (line.contains("training")) call.training = line.at("training").get<bool>();
  return call;
}

/// A later line on the same calls replaces an earlier one.
void read_calls(const fs::path& file, std::vector<Call>& calls) {
  std::map<std::string, std::size_t> places;
  std::ifstream in(file);
  for (std::string text; std::getline(in, text);) {
    const json line = json::parse(text, nullptr, false);
    // A process that is killed may leave half a line.
    if (line.is_discarded()) continue;
    const auto [place, is_new] = places.emplace(line.at("id"), calls.size());
    (is_new ? calls.emplace_back() : calls[place->second]) = call_from(line);
  }
}

int run_watched(const Watch& watch, const fs::path& observer) {
  harness::Command command{.arguments = watch.command};
  std::string& path = command.environment["PYTHONPATH"];
  path = joined({observer, path}, ":");
  // A compiled function's Python never runs, so its calls could not be seen.
  command.environment.emplace("TORCHDYNAMO_DISABLE", "1");
  try {
    return harness::run_in_foreground(command);
  } catch (const std::system_error& error) {
    throw UsageError(std::string(error.what()) + "; after -- give a program and its arguments");
  }
}

}  // namespace

Observed observe(const Watch& watch) {
  const harness::Scratch scratch;
  const fs::path& folder = scratch.path();
  write_file(folder / "sitecustomize.py", assets::sitecustomize_py);
  write_file(folder / "kernelgate_callees.py", assets::kernelgate_callees_py);
  write_file(folder / "kernelgate_values.py", assets::kernelgate_values_py);
  write_file(folder / "kernelgate_walker.py", assets::values_py);
  write_file(folder / "settings.json",
             settings_for(watch).dump(-1, ' ', true, json::error_handler_t::replace));
  const int status = run_watched(watch, folder);
  Observed observed{.failure = status == 0 ? "" : harness::describe_status(status)};
  for (const auto& file : fs::directory_iterator(folder)) {
    if (file.path().extension() == ".jsonl") read_calls(file.path(), observed.calls);
  }
  screen(observed.calls, watch.root);
  return observed;
}

}  // namespace kg::record
