#include <doctest/doctest.h>

#include "gate/git/repository.hpp"
#include "gate/record/data_store.hpp"
#include "gate/record/screen.hpp"
#include "gate/support/files.hpp"
#include "harness/process/scratch.hpp"

namespace kg::record {
namespace {

namespace fs = std::filesystem;

Seen text_named(const std::string& key, const std::string& text) {
  return {Seen::Kind::text, key, text};
}

struct Checkout {
  harness::Scratch folder;
  fs::path root = fs::canonical(folder.path());

  explicit Checkout(const std::string& added) {
    const git::Repository repository(root);
    repository.run({"init", "-q"});
    write_file(root / "main.py", added);
    repository.run({"add", "main.py"});
  }

  [[nodiscard]] std::string reason_for(Call call) const {
    call.callee.file = root / "ops.py";
    std::vector<Call> calls{std::move(call)};
    screen(calls, root);
    return calls[0].withheld.value_or(Obstacle{}).reason;
  }

  [[nodiscard]] std::string reason_for(const std::string& text) const {
    return reason_for(Call{.arguments = std::vector{text_named("a", text)}});
  }
};

TEST_CASE("a call with a path that may lead out is withheld, though the repository holds it") {
  const std::vector<std::string> out{"/data/a.pt", "../a.pt",          "a/../../b", "~/a.pt",
                                     "$HOME/a",    "${OUT}/a",         "--to=/a",   "s3://b/key",
                                     "runs/last",  "./runs/last/a.pt", "runs/",     "."};
  const std::vector<std::string> in{"mean", "out/a.pt", "runs/lasting", "...ij,...jk->...ik"};
  const Checkout checkout(joined(out, "\n") + "\n" + joined(in, "\n"));
  fs::create_directory(checkout.root / "runs");
  fs::create_symlink(checkout.root / "real", checkout.root / "runs/last");
  for (const std::string& path : out)
    CHECK_MESSAGE(checkout.reason_for(path) == kPathOutside, path);
  for (const std::string& path : in) CHECK_MESSAGE(checkout.reason_for(path).empty(), path);

  const Seen list{.kind = Seen::Kind::list, .key = "to", .items = {text_named("", "/data/a.pt")}};
  const std::vector nested{Seen{.kind = Seen::Kind::map, .key = "options", .items = {list}}};
  CHECK(checkout.reason_for(Call{.arguments = nested}) == kPathOutside);
  CHECK(checkout.reason_for(Call{.init = nested}) == kPathOutside);
  CHECK(checkout.reason_for(Call{.defaults = nested}) == kPathOutside);
}

TEST_CASE("only text that git has, or the callee's own file, is written") {
  const Checkout checkout("pool(x, 'mean', hunter22)\n");
  write_file(checkout.root / "ops.py", "if mode == 'new': pass\n");
  write_file(checkout.root / ".env", "TOKEN=abc123\n");
  write_file(checkout.root / "main.py", "pool(x, 'pasted')\n");
  for (const char* held : {"mean", "new", "", "cuda:1"}) {
    CHECK_MESSAGE(checkout.reason_for(held).empty(), std::string(held));
  }
  for (const char* other : {"abc123", "pasted", "hunter2", "m.an", "mean\nabc123"}) {
    CHECK_MESSAGE(checkout.reason_for(other) == kTextNotHeld, std::string(other));
  }
  Seen keyed{Seen::Kind::whole, "abc123", "1"};
  const Seen map{.kind = Seen::Kind::map, .key = "quota", .items = {keyed}};
  CHECK(checkout.reason_for(Call{.arguments = std::vector{map}}) == kTextNotHeld);
  keyed.passed = Seen::Passed::by_name;
  CHECK(checkout.reason_for(Call{.arguments = std::vector{keyed}}) == kTextNotHeld);
  CHECK(checkout.reason_for(Call{.defaults = {text_named("mode", "abc123")}}).empty());
}

TEST_CASE("data that is not kept takes along only the folders that were made for it") {
  const harness::Scratch folder;
  const fs::path& root = folder.path();
  fs::create_directories(root / "assets/empty");
  fs::create_symlink("assets", root / "data");
  {
    DataStore store(root);
    store.add("data/new/deep/a", "[1]");
    store.add("data/empty/a", "[1]");
    store.keep({store.add("data/kept/a", "[1]")});
    store.write();
  }
  CHECK(fs::is_symlink(root / "data"));
  CHECK(fs::is_empty(root / "assets/empty"));
  CHECK(fs::exists(root / "assets/kept/a.json"));
  CHECK_FALSE(fs::exists(root / "assets/new"));
}

TEST_CASE("a config that is a link to no file yet stays a link") {
  const harness::Scratch folder;
  fs::create_symlink("ci/gate.yml", folder.path() / "kernelgate.yml");
  write_file(folder.path() / "kernelgate.yml", "kernels:");
  CHECK(fs::is_symlink(folder.path() / "kernelgate.yml"));
  CHECK(read_file(folder.path() / "ci/gate.yml", 100) == "kernels:");
}

}  // namespace
}  // namespace kg::record
