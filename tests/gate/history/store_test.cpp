#include "gate/history/store.hpp"

#include <doctest/doctest.h>

#include <fstream>
#include <future>

#include "gate/support/errors.hpp"
#include "harness/process/scratch.hpp"
#include "records.hpp"

using namespace kg;
using namespace kg::history;
using testing::merge;

namespace {

struct Server {
  harness::Scratch scratch;
  git::Repository top{scratch.path()};

  Server() { top.run({"init", "-q", "--bare", "origin"}); }

  git::Repository clone(const std::string& name) const {
    top.run({"clone", "-q", "origin", name});
    git::Repository clone(scratch.path() / name);
    clone.run({"config", "user.name", "tests"});
    clone.run({"config", "user.email", "tests@example.invalid"});
    return clone;
  }

  Store store(const std::string& name) const {
    return {clone(name), kDefaultBranch, Remote{"origin"}};
  }
};

void save(const Store& store, int number) {
  store.add(merge(number));
  store.publish();
}

std::vector<std::int64_t> depths(const Contents& contents) {
  std::vector<std::int64_t> found;
  for (const Record& record : contents.records) found.push_back(record.depth);
  return found;
}

using Depths = std::vector<std::int64_t>;

}  // namespace

TEST_CASE_FIXTURE(Server, "records come back in commit order, without their samples") {
  const git::Repository repository = clone("a");
  const Store local(repository, kDefaultBranch, std::nullopt);
  CHECK(local.read().records.empty());
  for (const int number : {10, 2, 9}) local.add(merge(number, report::Speed::faster, 2));
  const Contents contents = local.read();
  CHECK(depths(contents) == Depths{2, 9, 10});
  CHECK(contents.records[0].subject == "merge 2");
  CHECK(contents.records[0].step.cells.at(0).timing->speedup == 2);
  CHECK(contents.records[0].step.cells.at(0).timing->pairs.empty());
  CHECK(repository.line({"status", "--porcelain"}).empty());
}

TEST_CASE_FIXTURE(Server, "concurrent writers lose nothing, in one clone or in many") {
  const std::vector<Store> stores{store("a"), store("b"), store("c"), store("d")};
  std::vector<std::future<void>> writers;
  for (int number = 1; number <= 6; ++number) {
    writers.push_back(std::async(std::launch::async, save, stores[number % stores.size()], number));
  }
  for (std::future<void>& writer : writers) writer.get();
  CHECK(depths(store("reader").read()) == Depths{1, 2, 3, 4, 5, 6});
}

TEST_CASE_FIXTURE(Server, "a record whose push failed goes with the next one") {
  const Store writer = store("a");
  save(writer, 1);
  std::filesystem::rename(scratch.path() / "origin", scratch.path() / "away");
  CHECK_THROWS(save(writer, 2));
  const Contents offline = writer.read();
  CHECK(depths(offline) == Depths{1, 2});
  CHECK(offline.problems.size() == 1);

  std::filesystem::rename(scratch.path() / "away", scratch.path() / "origin");
  save(store("b"), 3);
  save(writer, 4);
  CHECK(depths(store("reader").read()) == Depths{1, 2, 3, 4});
}

TEST_CASE_FIXTURE(Server, "damaged records are named and spoil nothing else") {
  const Store writer = store("a");
  save(writer, 1);
  const git::Repository editor = clone("editor");
  editor.run({"checkout", "-q", kDefaultBranch});
  const std::string whole = to_json(merge(7));
  Record option = merge(8);
  option.step.base.commit = "--upload-pack=x";
  const std::vector<std::string> damaged{"",
                                         whole.substr(0, whole.size() / 2),
                                         "[]",
                                         R"({"format_version": 2})",
                                         std::string(100'000, '['),
                                         to_json(option),
                                         std::string(kMaxRecordBytes + 1, ' ')};
  for (std::size_t index = 0; index < damaged.size(); ++index) {
    std::ofstream(editor.root() / "records" / std::to_string(index)) << damaged[index];
  }
  editor.run({"add", "-A"});
  editor.run({"commit", "-q", "-m", "damage"});
  editor.run({"push", "-q"});

  save(writer, 2);
  const Contents contents = writer.read();
  CHECK(depths(contents) == Depths{1, 2});
  REQUIRE(contents.problems.size() == damaged.size());
  CHECK(contents.problems[3].find("format version 2") != std::string::npos);

  editor.run({"pull", "-q"});
  editor.run({"rm", "-q", "records/[0-6]"});
  editor.run({"commit", "-q", "-m", "mend"});
  editor.run({"push", "-q"});
  save(writer, 3);
  CHECK(depths(writer.read()) == Depths{1, 2, 3});
  CHECK(writer.read().problems.empty());
}

TEST_CASE_FIXTURE(Server, "a branch of code is never written to") {
  const git::Repository repository = clone("a");
  repository.run({"checkout", "-q", "-b", "code"});
  repository.run({"commit", "-q", "--allow-empty", "-m", "code"});
  repository.run({"push", "-q", "origin", "code:shared"});
  CHECK_THROWS_AS(save(Store(repository, "code", Remote{"origin"}), 1), UsageError);
  CHECK_THROWS_AS(save(Store(repository, "shared", Remote{"origin"}), 1), UsageError);
  CHECK_THROWS_AS(Store(repository, "a..b", std::nullopt), UsageError);
  CHECK(repository.line({"rev-list", "--count", "code", "origin/shared"}) == "1");
}
