#include <doctest/doctest.h>
#include <fmt/format.h>

#include <algorithm>

#include "gate/config/data_files.hpp"
#include "gate/record/config_file.hpp"
#include "gate/record/cover.hpp"
#include "gate/record/draft.hpp"
#include "gate/record/grow.hpp"
#include "gate/record/test_map.hpp"
#include "gate/support/files.hpp"
#include "tests/gate/record/calls.hpp"

namespace kg::record {
namespace {

using NameList = std::vector<std::string>;

Definition defined(const std::string& name, int line, const std::string& digest = "same",
                   std::set<std::string> mentions = {},
                   Definition::Kind kind = Definition::Kind::function) {
  return {kind, name, line, line + 9, digest, std::move(mentions)};
}

Outliner outliner_over(Outlines tree) {
  return [tree = std::move(tree)](const std::set<std::string>& paths) {
    Outlines some;
    for (const std::string& path : paths)
      some[path] = tree.contains(path) ? tree.at(path) : Outline{};
    return some;
  };
}

constexpr std::int64_t line_in(std::int64_t region, std::int64_t line) {
  return (region << kLineBits) + line;
}

TEST_CASE("a change counts the functions that it edits, and those that use what it edits") {
  const auto value = Definition::Kind::value;
  const auto file = [&](const char* edit) {
    return Outline{defined("EPS", 1, edit, {}, value),
                   defined("TABLE", 11, "same", {"EPS"}, value),
                   defined("lookup", 21, "same", {"TABLE"}),
                   defined("edited", 31, edit),
                   defined("caller", 41, "same", {"edited"}),
                   defined("F.forward", 51),
                   defined("F.backward", 61, edit)};
  };
  const Outlines base{{"a.py", file("old")},
                      {"b.py", {defined("far", 1, "same", {"EPS"}), defined("other", 11)}}};
  const Change change =
      change_between(outliner_over(base), {{"a.py", file("new")}},
                     [](const auto&, bool) { return std::set<std::string>{"b.py"}; });
  NameList found;
  for (const ChangedFunction& each : change.functions)
    found.push_back(each.name + (each.is_edited ? "!" : ""));
  CHECK(found == NameList{"lookup", "edited!", "F.forward", "F.backward!", "far"});
}

TEST_CASE("the map spares a test only while nothing that it ran has changed") {
  const harness::Scratch tree;
  const auto map_at = [&](const std::string& text, const char* version) {
    write_file(tree.path() / "ops.py", version);
    return TestMap(text, tree.path(),
                   outliner_over({{"ops.py", {defined("f", 1), defined("g", 11, version)}}}));
  };
  TestMap map = map_at("not a map", "one");
  map.learn({.due = {{"f", "test_f.py"}, {"g", "test_g.py"}, {"late", "test_late.py"}},
             .files = {"test_f.py", "test_g.py", "test_late.py"},
             .passed = {"f", "g"},
             .ran = {{"f", {{"ops.py", 1}}}, {"g", {{"ops.py", 13}}}}});
  const Change change{{{"f", {"ops.py"}}}};
  const TestPlan plan = map_at(map.text(), "one").plan_for(change);
  CHECK(plan.first == NameList{"f"});
  CHECK(plan.spared == NameList{"g"});
  CHECK(plan.spared_files == std::set<std::string>{"test_g.py"});
  CHECK_FALSE(map_at(map.text(), "two").plan_for(change).spares_any());
  write_file(tree.path() / "test_g.py", "edited");
  CHECK_FALSE(map_at(map.text(), "one").plan_for(change).spares_any());
}

TEST_CASE("settings that were seen apart are crossed, where that runs more") {
  const Seen x = tensor_of("x", {8});
  const Probe base = [](const Call& call, Redraw) {
    const bool has_both = passes(call, "mask") && passes(call, "causal");
    if (passes(call, "mask") && passes(call, "fused"))
      return Outcome{.refusal = "no", .lines = {9}};
    return Outcome{.lines = {1, has_both ? 2 : 1}};
  };
  const Survey found = survey({call_to("f", 1, {x, tensor_of("mask", {8})}, {1}),
                               call_to("f", 1, {x, {Seen::Kind::flag, "causal", "True"}}, {1}),
                               call_to("f", 1, {x, {Seen::Kind::flag, "fused", "True"}}, {1})},
                              {base});
  REQUIRE(found.accepted.size() == 4);
  CHECK((passes(found.accepted.back(), "mask") && passes(found.accepted.back(), "causal")));
}

TEST_CASE("a private function is gated through its caller, and what is not gated is named") {
  const Change change{{{"_helper", {"ops.py", 1, 9, 0}, true},
                       {"unused", {"ops.py", 11, 19, 1}, true},
                       {"removed", {"ops.py", 21, 29, 2}, true},
                       {"_alone", {"ops.py", 31, 39, 3}, true}},
                      {},
                      {},
                      {line_in(0, 1), line_in(2, 21), line_in(3, 31)}};
  const std::vector x{tensor_of("x", {8})};
  const Probe head = [](const Call& call, Redraw) {
    return Outcome{.is_missing = call.callee.name == "removed"};
  };
  Progress silent;
  const Cover made =
      cover(change,
            {call_to("_helper", 1, x, {line_in(0, 1)}), call_to("caller", 41, x, {line_in(0, 1)}),
             call_to("second", 51, x, {line_in(0, 1)}), call_to("removed", 21, x, {line_in(2, 21)}),
             call_to("_alone", 31, x, {line_in(3, 31)})},
            "/p", {as_it_was_seen, head}, {}, silent);
  NameList found;
  for (const Choice& each : made.kernels) found.push_back(each.name);
  for (const LeftOut& each : made.ungated) found.push_back(each.name + ": " + each.reason);
  CHECK(found == NameList{"caller", "_alone", std::string("unused: ") + kNotReached,
                          "removed: head no longer has it"});
}

TEST_CASE("a method that only the project calls is gated through its caller") {
  const Change change{.functions = {{"Loss.reduce", {"ops.py", 1, 9, 0}, true}},
                      .edited = {line_in(0, 1)}};
  Call inner = call_to("Loss.reduce", 1, {tensor_of("x", {8})}, {line_in(0, 1)});
  inner.callee.needs_construction = true;
  inner.init.emplace();
  const auto gated = [&](bool is_direct) {
    inner.is_direct = is_direct;
    Progress silent;
    const Call outer = call_to("loss", 11, *inner.arguments, {line_in(0, 1)});
    const Cover made = cover(change, {inner, outer}, "/p", {as_it_was_seen}, {}, silent);
    REQUIRE(made.kernels.size() == 1);
    return made.kernels[0].name;
  };
  CHECK(gated(true) == "Loss_reduce");
  CHECK(gated(false) == "loss");
}

TEST_CASE("the edited lines are those that the other side lacks, and each function's first") {
  const Change change{.functions = {{"f", {"ops.py", 1, 4, 0}}}, .in_head = {{"ops.py", 1, 4, 1}}};
  const auto text = [](const char* source) {
    return [source](const std::string&) { return std::string(source); };
  };
  CHECK(edited_lines(change, text("def f():\n a\n\n b\n"), text("def f():\n\n c\n a\n")) ==
        Lines{line_in(0, 1), line_in(0, 4), line_in(1, 1), line_in(1, 3)});
}

TEST_CASE("a new method has its neighbours watched, but none of their lines is edited") {
  const Outline before{defined("F.old", 1)};
  const Change change = change_between(outliner_over({{"a.py", before}}),
                                       {{"a.py", {before[0], defined("F.added", 11)}}},
                                       [](auto&&...) { return std::set<std::string>{}; });
  REQUIRE(change.functions.size() == 1);
  const Sources blank = [](const std::string&) { return std::string(20, '\n'); };
  CHECK(edited_lines(change, blank, blank) == Lines{line_in(2, 11)});
}

TEST_CASE("a small call grows until its work counts, and stored indices grow with it") {
  const auto grown_from = [](const std::vector<Seen>& arguments) {
    Choice choice = choose({call_to("f", 1, arguments, {1})}, "/p", {}, {}).kernels.at(0);
    add_grown_cases(
        choice,
        [](const Call& call, Redraw) {
          return Outcome{.operations = 1,
                         .elements = elements_in({call.arguments->front()}) * 1024};
        },
        true);
    REQUIRE(choice.kept == 2);
    CHECK((!choice.samples[0].timed && choice.samples[1].timed));
    return choice.samples[1].arguments;
  };
  const Seen x = tensor_of("x", {4, 2});
  const auto graph =
      grown_from({x, tensor_of("edges", {2, 3}, "[[0,1,2],[1,2,3]]"), tensor_of("weights", {3})});
  CHECK(graph[0].tensor.shape == Lengths{16, 2});
  CHECK(graph[1].tensor.data == "[[0,1,2,4,5,6,8,9,10,12,13,14],[1,2,3,5,6,7,9,10,11,13,14,15]]");
  CHECK(graph[2].tensor.shape == Lengths{12});
  CHECK(grown_from({x, tensor_of("offsets", {3}, "[0,1,4]")})[1].tensor.data ==
        "[0,1,4,5,8,9,12,13,16]");
  CHECK(grown_from({x, tensor_of("labels", {4}, "[1,0,-100,1]")})[1].tensor.data.starts_with(
      "[1,0,-100,1,1,0,-100"));
}

TEST_CASE("objects and earlier calls are spelt as the config reads them") {
  const Seen width{
      .kind = Seen::Kind::whole, .key = "args0", .text = "3", .passed = Seen::Passed::by_position};
  const Seen update{.kind = Seen::Kind::map, .key = "update", .items = {tensor_of("x", {3})}};
  Call call = call_to("Meter.compute", 1,
                      {{.kind = Seen::Kind::list,
                        .key = config::kEarlierCalls,
                        .items = {{.kind = Seen::Kind::map, .items = {update}}}}},
                      {});
  call.callee.needs_construction = true;
  call.init = {{.kind = Seen::Kind::object,
                .key = "norm",
                .items = {width},
                .symbol = "torch.nn:LayerNorm"}};
  const std::string text = yaml_of(draft_of(choose({call}, "/p", {}, {}).kernels.at(0), {}, {}));
  CHECK(text == R"(Meter_compute:
  entry: ops:Meter.compute
  on_overhead: note
  init: {norm: {$new: "torch.nn:LayerNorm", $args: [3]}}
  before:
    - update: {x: {shape: [3], seen_range: [0, 2]}}
)");
  const std::string built = "kernels:\n  old: {file: k.py, build: make}\n";
  const config::Config config = config::parse(ConfigFile(built).with(text + "  build: []\n"), "");
  CHECK(config.kernels.at(1).cases.at(0).workload.inputs.at(0).name == config::kEarlierCalls);
}

}  // namespace
}  // namespace kg::record
