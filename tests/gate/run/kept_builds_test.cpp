#include "gate/build/kept_builds.hpp"

#include <doctest/doctest.h>

#include "gate/support/files.hpp"
#include "harness/process/files.hpp"
#include "harness/process/scratch.hpp"

namespace kg::build {
namespace {

namespace fs = std::filesystem;

struct Runs {
  Runs() {
    write_file(outside / "bin/cc", "version 1");
    write_file(outside / "header.h", "1");
    for (const fs::path& each : fs::recursive_directory_iterator(outside)) {
      last_write_time(each, last_write_time(each) - std::chrono::hours(1));
    }
  }

  /// Whether a new run has to build. `meanwhile` is what the change's own code then does.
  bool builds(const std::string& side = "base", const std::function<void()>& meanwhile = [] {}) {
    harness::remove_tree(own);
    const fs::path tree = own / side / "0000";
    write_file(tree / "k.c", source);
    const fs::file_time_type began = last_write_time(tree / "k.c");
    const harness::Command build{.arguments = {"/bin/sh", "-ec", command},
                                 .folder = tree,
                                 .environment = {{"PATH", outside / "bin"},
                                                 {"TMPDIR", own / "tmp"},
                                                 {"TORCH_EXTENSIONS_DIR", own / "extensions"}}};
    const KeptBuilds::Order order{tree, build, {own}};
    KeptBuilds kept(store);
    const std::string key = KeptBuilds::key_of(order).value();
    const bool is_new = !kept.restore(key, order);
    if (is_new) {
      REQUIRE(harness::run(build).code == 0);
      kept.keep(key, order, began);
    }
    CHECK(harness::contents_of(tree / "k.so") == "built\n");
    meanwhile();
    return is_new;
  }

  harness::Scratch scratch;
  fs::path own = scratch.path() / "own";
  fs::path outside = scratch.path() / "outside";
  fs::path store = scratch.path() / "builds";
  std::string source = "#include <" + (outside / "header.h").string() + ">";
  std::string command = "echo built > k.so";
};

TEST_CASE_FIXTURE(Runs, "a build is kept until something that went into it changes") {
  command += "; echo again >> " + (outside / "log").string();
  CHECK(builds());
  CHECK_FALSE(builds());
  SUBCASE("the side") { CHECK(builds("head")); }
  SUBCASE("anything else") {
    SUBCASE("a source") { source += ";"; }
    SUBCASE("the command") { command += " "; }
    SUBCASE("the compiler") { write_file(outside / "bin/cc", "version 2"); }
    SUBCASE("a header outside") { write_file(outside / "header.h", "2"); }
    CHECK(builds());
  }
}

TEST_CASE_FIXTURE(Runs, "a build that writes outside its tree runs every time") {
  command += "; echo built > " + (outside / "installed.so").string();
  CHECK(builds());
  CHECK(builds());
}

TEST_CASE_FIXTURE(Runs, "what a change does to the kept builds never reaches a later run") {
  const auto overwrite = [&] {
    for (const fs::path& entry : fs::directory_iterator(store)) {
      if (is_directory(entry)) write_file(entry / "tree/k.so", "planted");
    }
  };
  CHECK(builds("base", overwrite));
  CHECK(builds());

  // A true entry with its true list, but one that the run did not make.
  const fs::path saved = scratch.path() / "saved";
  fs::rename(store, saved);
  builds("head", [&] {
    fs::copy(saved, store, fs::copy_options::recursive | fs::copy_options::overwrite_existing);
  });
  CHECK(builds());
}

}  // namespace
}  // namespace kg::build
