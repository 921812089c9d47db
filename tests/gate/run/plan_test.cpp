#include <doctest/doctest.h>

#include "gate/support/errors.hpp"
#include "tests/gate/run/planning.hpp"

namespace kg::run {
namespace {

using fakes::Planning;
using report::Presence;

constexpr const char* kSixCells =
    "k: {file: k.py, inputs: {x: [batch, 8]}, batch_sizes: [1, 2, 4], dtypes: [float32, float16]}";

TEST_CASE_FIXTURE(Planning, "base's config decides, but for where head's kernel lives") {
  const Plan plan =
      plan_of("k: {file: k.py, noise_band: 2%}", "k: {file: moved.py, noise_band: 50%}");
  CHECK(plan.entries.at(0).spec.thresholds.noise_band == doctest::Approx(0.02));
  CHECK(plan.entries[0].spec.location.entry.file == "k.py");
  CHECK(plan.entries[0].head_location.entry.file == "moved.py");
  CHECK_FALSE(plan.config_differences.empty());
}

TEST_CASE_FIXTURE(Planning, "only a kernel of both sides is timed") {
  const Plan plan =
      plan_of("k: {file: k.py}, old: {file: o.py}", "k: {file: k.py}, new: {file: n.py}");
  REQUIRE(plan.entries.size() == 3);
  CHECK(plan.entries[1].presence == Presence::removed);
  CHECK_FALSE(plan.entries[1].runs_here);
  CHECK(plan.entries[2].presence == Presence::added);
  CHECK(plan.entries[2].runs_here);
  CHECK(plan.timed_cells == std::ssize(plan.entries[0].cells));
}

TEST_CASE_FIXTURE(Planning, "a kernel that changes its name is still held to base's config") {
  std::string head = "double: {file: k.py, inputs: {x: [4]}, noise_band: 50%}";
  SUBCASE("and nothing else") {}
  SUBCASE("and its function") { head = "double: {file: 'k.py:double', inputs: {x: [4]}}"; }
  SUBCASE("and its inputs") { head = "double: {file: k.py, inputs: {x: [1]}}"; }
  const Plan plan = plan_of("scale: {file: k.py, inputs: {x: [4]}}", head);
  REQUIRE(plan.entries.size() == 1);
  CHECK(plan.entries[0].spec.name == "double");
  CHECK(plan.entries[0].presence == Presence::both);
  CHECK(plan.entries[0].spec.thresholds.noise_band == doctest::Approx(0.02));
}

TEST_CASE_FIXTURE(Planning, "the build that a kernel may count on is known under any selection") {
  request.selection.kernels = {"b"};
  const auto lender = [&](const std::string& more) {
    return plan_of("a: {file: a.py, build: make}, b: {file: b.py" + more + "}")
        .entries.at(0)
        .lender;
  };
  CHECK(lender("").head.value().name == "a");
  CHECK_FALSE(lender(", build: []").head);
}

TEST_CASE_FIXTURE(Planning, "with one config for both sides, the trees say what is new") {
  one_config = true;
  changes.files.head = {"src/ops/k.py"};
  CHECK(plan_of("k: {entry: 'ops.k:run'}").entries.at(0).presence == Presence::added);
  changes.files.base = {"ops/k/__init__.py"};
  CHECK(plan_of("k: {entry: 'ops.k:run'}").entries.at(0).presence == Presence::both);
}

TEST_CASE_FIXTURE(Planning, "a kernel is left alone only if nothing of it can have changed") {
  std::string head = "k: {file: k.py, paths: [lib]}";
  const std::string base = head;
  REQUIRE(plan_of(base).entries.at(0).presence == Presence::untouched);
  SUBCASE("a listed path") { changes.touched = {"lib"}; }
  SUBCASE("its own file, which the list forgot") { changes.touched = {"k.py"}; }
  SUBCASE("a pattern that matches nothing") { changes.unmatched = {"lib"}; }
  SUBCASE("its place") { head = "k: {file: other.py, paths: [lib]}"; }
  SUBCASE("its interpreter") { request.head_python = "python3.14"; }
  SUBCASE("the caller's wish") { request.ignore_paths = true; }
  CHECK(plan_of(base, head).entries.at(0).presence == Presence::both);
}

TEST_CASE_FIXTURE(Planning, "a strict request makes every kernel strict") {
  CHECK_FALSE(plan_of("k: {file: k.py}").entries.at(0).spec.settings.strict);
  request.strict = true;
  CHECK(plan_of("k: {file: k.py, strict: false}").entries.at(0).spec.settings.strict);
}

TEST_CASE_FIXTURE(Planning, "shards part the cells, and agree on the whole") {
  request.shard = {1, 4};
  const std::string digest = plan_of(kSixCells).digest;
  std::multiset<std::string> ids;
  for (int index = 1; index <= 4; ++index) {
    request.shard = {index, 4};
    const Plan plan = plan_of(kSixCells);
    CHECK(plan.timed_cells == 6);
    CHECK(plan.digest == digest);
    const PlannedEntry& kernel = plan.entries.at(0);
    for (std::size_t cell = 0; cell < kernel.cells.size(); ++cell) {
      if (kernel.is_dealt(cell))
        ids.insert(label_of(outline_of(kernel.spec, kernel.cells[cell]).name));
    }
  }
  CHECK(ids.size() == 6);
  CHECK(std::set(ids.begin(), ids.end()).size() == 6);
  changes.uncommitted = "an edit";
  CHECK(plan_of(kSixCells).digest != digest);
}

TEST_CASE_FIXTURE(Planning, "a selection narrows the plan, and a typo in it is refused") {
  const std::string two = "softmax: {file: s.py}, norm: {file: n.py}";
  request.selection.kernels = {"norm"};
  CHECK(plan_of(two).entries.size() == 1);
  CHECK(plan_of(two).known_names.size() == 2);
  request.selection.kernels = {"norm, softmax"};
  CHECK(plan_of(two).entries.size() == 2);
  CHECK(plan_of(two + ", 'norm, softmax': {file: both.py}").entries.size() == 1);
  request.selection.kernels = {"softmx"};
  CHECK_THROWS_WITH_AS((void)plan_of(two), doctest::Contains("softmax"), UsageError);
}

TEST_CASE_FIXTURE(Planning, "a shard of verify is no part of a check") {
  const std::string checked = plan_of("k: {file: k.py}").digest;
  request.time = false;
  CHECK(plan_of("k: {file: k.py}").digest != checked);
}

TEST_CASE_FIXTURE(Planning, "each key by which head puts a kernel elsewhere is named") {
  CHECK(plan_of("k: {file: k.py}").entries.at(0).moves.empty());
  for (const std::string key : {"entry", "build", "python", "python_path"}) {
    const auto moves =
        plan_of("k: {file: k.py}", "k: {file: k.py, " + key + ": old}").entries.at(0).moves;
    REQUIRE(moves.size() == 1);
    CHECK(moves[0].starts_with("head's config changes `" + key + "`"));
  }
  CHECK(plan_of("k: {file: k.py}", "k: {file: old.py}")
            .entries.at(0)
            .moves.at(0)
            .find(R"(`file` from "k.py" to "old.py")") != std::string::npos);
}

}  // namespace
}  // namespace kg::run
