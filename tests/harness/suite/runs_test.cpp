#include <doctest/doctest.h>

#include <fstream>

#include "harness/process/scratch.hpp"
#include "harness/targets/suite/programs.hpp"
#include "harness/targets/suite/suite_tree.hpp"
#include "harness/targets/suite/whole_runs.hpp"

namespace kg::harness {
namespace {

namespace fs = std::filesystem;

TEST_CASE("one run of each side serves the benchmarks that are still open") {
  std::vector<std::pair<Side, std::set<std::string>>> runs;
  const auto batch = [](const std::string& name, WholeRuns::Names waiting) {
    waiting.insert(waiting.begin(), name);
    return waiting;
  };
  const auto run = [&](Side side, const WholeRuns::Names& names, const Placement& /*placement*/) {
    runs.push_back({side, {names.begin(), names.end()}});
    Readings readings{{"a", {.ns = {static_cast<double>(runs.size())}}}, {"b", {.ns = {1}}}};
    if (side == Side::base) readings["lost"].ns = {1};
    return readings;
  };
  WholeRuns pool({batch, run}, 1);
  for (const char* name : {"a", "b", "lost"}) pool.enrol(name);

  CHECK(pool.time("a", Side::head).head == std::vector{1.0});
  CHECK(pool.time("b", Side::base).base == std::vector{1.0});
  CHECK(runs.size() == 2);
  pool.new_pair();
  CHECK(pool.time("a", Side::base).head == std::vector{4.0});
  CHECK(runs.back().second == std::set<std::string>{"a", "b"});
  CHECK_THROWS_WITH_AS(pool.time("lost", Side::base), "gave no time for lost", Fault);
}

struct TwoTrees {
  TwoTrees() {
    for (const Side side : kSides) {
      fs::create_directories(root(side) / "data");
      fs::create_directories(root(side).string() + "-tmp");
      for (const char* file : {"program", "data/input", "README"}) write(side, file, file);
    }
  }
  [[nodiscard]] fs::path root(Side side) const { return scratch.path() / name_of(side); }
  void write(Side side, const char* file, std::string_view text) const {
    std::ofstream(root(side) / file) << text;
  }
  [[nodiscard]] bool alike(const std::function<void(const fs::path&)>& use) const {
    PerSide<OpenedFiles> found;
    for (const Side side : kSides) {
      OpenWatch watch(root(side), root(side).string() + "-tmp");
      use(root(side));
      found[side] = watch.finish().value();
    }
    return same_bytes(found.base, found.head);
  }

  Scratch scratch;
};

TEST_CASE_FIXTURE(TwoTrees, "runs are alike only if all that they opened is") {
  const auto usual = [](const fs::path& root) {
    std::ofstream(root / "log") << root;
    for (const char* file : {"program", "data/input", "data/extra", "log"})
      contents_of(root / file);
  };
  write(Side::head, "README", "another");
  SUBCASE("a file that is not read, and one that the run made") { CHECK(alike(usual)); }
  SUBCASE("changed data") {
    write(Side::head, "data/input", "data/inpuT");
    CHECK(!alike(usual));
  }
  SUBCASE("a file that only one side finds") {
    write(Side::head, "data/extra", "");
    CHECK(!alike(usual));
  }
  SUBCASE("a folder that is listed") {
    write(Side::head, "data/more", "");
    CHECK(!alike([&](const fs::path& root) {
      usual(root);
      CHECK(!fs::is_empty(root / "data"));
    }));
  }
  SUBCASE("a link to a program that was built elsewhere") {
    for (const Side side : kSides)
      fs::create_symlink(root(side).string() + "-out", root(side) / "out");
    CHECK(!alike(usual));
  }
  SUBCASE("a run that opened nothing") {
    CHECK(!alike([](const fs::path& /*root*/) {}));
  }
}

TEST_CASE_FIXTURE(TwoTrees, "a renewed program is another file, and otherwise the same") {
  const fs::path tree = root(Side::head);
  write(Side::head, "program", "\177ELF and more");
  fs::permissions(tree / "program", fs::perms::owner_all);
  for (const char* file : {"program", "README"})
    fs::create_hard_link(tree / file, tree / "data" / file);

  Programs({tree, {"program", "README", "data", "gone"}}).renew();
  CHECK(fs::equivalent(tree / "README", tree / "data/README"));
  CHECK(!fs::equivalent(tree / "program", tree / "data/program"));
  CHECK(same_contents(tree / "program", tree / "data/program"));
  CHECK(fs::last_write_time(tree / "program") == fs::last_write_time(tree / "data/program"));
  CHECK(fs::status(tree / "program").permissions() == fs::perms::owner_all);
}

}  // namespace
}  // namespace kg::harness
