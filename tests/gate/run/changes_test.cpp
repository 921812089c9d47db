#include "gate/run/changes.hpp"

#include <doctest/doctest.h>
#include <rapidcheck.h>

#include "gate/git/changed_lines.hpp"
#include "gate/support/files.hpp"
#include "harness/process/scratch.hpp"

namespace kg::run {
namespace {

namespace fs = std::filesystem;

bool matches(const git::Patterns& patterns, const std::string& path) {
  git::Listing listing({});
  listing.add(path, git::Listing::Kind::file);
  return listing.reach(patterns).paths.contains(path);
}

/// A real repository, whose working tree is head.
struct Checkout {
  harness::Scratch folder;
  git::Repository repository{folder.path()};
  Request request{.repository = folder.path()};

  Checkout() { repository.run({"init", "-q"}); }
  void write(const std::string& path, const char* text = "1") const {
    write_file(folder.path() / path, text);
  }
  void link(const std::string& path, const std::string& target) const {
    fs::remove(folder.path() / path);
    fs::create_symlink(target, folder.path() / path);
  }
  static Source commit(const git::Repository& in) {
    in.run({"add", "-A"});
    in.run({"-c", "user.name=tests", "-c", "user.email=tests@example.invalid", "commit", "-qm."});
    return Source::of_commit("", in.commit("HEAD"));
  }
  void commit_base() { request.base = commit(repository); }
  [[nodiscard]] Touch touch(const git::Patterns& patterns) const {
    return GitChanges(request).touch(patterns);
  }
};

TEST_CASE("a pattern matches what GitHub, GitLab or git would take it for") {
  for (const char* pattern :
       {"lib/**.py", "**.py", "lib/**/*.{py,cu}", "{lib,src}/{a,{deep,b}}/*", "lib", "lib/**", ".",
        "**/deep/**", "lib/deep/h[0-9]+.py", "lib/deep/h1?.py", "lib/deep/h12.pyx?", "**/h12.py"}) {
    CHECK_MESSAGE(matches({pattern}, "lib/deep/h12.py"), std::string(pattern));
  }
  for (const char* pattern : {"*.py", "lib/*", "li", "deep", "lib/**.cu", "lib/**/*.{c,cu}"}) {
    CHECK_FALSE_MESSAGE(matches({pattern}, "lib/deep/h12.py"), std::string(pattern));
  }
  CHECK_FALSE(matches({"lib/**", "!**.md"}, "lib/notes.md"));
  CHECK(matches({"lib/**", "!**.md", "lib/n*"}, "lib/notes.md"));
}

TEST_CASE("any name matches itself, whatever marks it holds") {
  CHECK(rc::check([] {
    const std::string name =
        "a" + *rc::gen::resize(8, rc::gen::container<std::string>(
                                      rc::gen::elementOf(std::string("ab*?[]{},+!\\ "))));
    RC_ASSERT(matches({git::literal_pattern(name)}, name));
    RC_ASSERT(matches({name}, name));
  }));
}

TEST_CASE_FIXTURE(Checkout, "only a pattern that matches on neither side is unmatched") {
  write("old.py");
  write("same.py");
  commit_base();
  fs::rename(folder.path() / "old.py", folder.path() / "new.py");
  write("same.py");
  for (const bool committed : {false, true}) {
    if (committed) request.head = commit(repository);
    CHECK(touch({"old.py", "new.py", "libs/**"}).unmatched == git::Patterns{"libs/**"});
    CHECK(touch({"old.py"}).any);
    CHECK(touch({"new.py"}).any);
    CHECK_FALSE(touch({"same.py"}).any);
  }
}

TEST_CASE_FIXTURE(Checkout, "patterns follow links, and a circle of them ends") {
  write("real/v1/k.py");
  write("real/v2/k.py");
  write("lib/own.py");
  link("current", "real/v1");
  link("lib/k.py", "../current/k.py");
  link("lib/again", ".");
  link("lib/knot", "knot");
  commit_base();
  write("real/v2/k.py", "2");
  REQUIRE_FALSE(touch({"lib/**"}).any);
  SUBCASE("the target changes") { write("real/v1/k.py", "2"); }
  SUBCASE("a link on the way moves") { link("current", "real/v2"); }
  for (const bool committed : {false, true}) {
    if (committed) request.head = commit(repository);
    for (const char* pattern : {"lib/**", "lib/k.py", "current/*.py"}) CHECK(touch({pattern}).any);
  }
  CHECK(GitChanges(request).holds(harness::Side::base, "current/k.py"));
  CHECK_FALSE(GitChanges(request).holds(harness::Side::base, "current/other.py"));
}

TEST_CASE_FIXTURE(Checkout, "a submodule that moves touches whatever may lie in it") {
  write("k.py");
  write("vendor/k.py");
  const git::Repository inner(folder.path() / "vendor");
  inner.run({"init", "-q"});
  commit(inner);
  commit_base();
  REQUIRE_FALSE(touch({"vendor/**"}).any);
  write("vendor/k.py", "2");
  CHECK(touch({"vendor/k.py"}).any);
  commit(inner);
  request.head = commit(repository);
  for (const char* pattern : {"vendor", "vendor/k.py", "**.py"}) CHECK(touch({pattern}).any);
  CHECK_FALSE(touch({"k.py"}).any);
}

TEST_CASE_FIXTURE(Checkout, "what git cannot read is an error, and not absent") {
  write("lib/k.py");
  commit_base();
  const auto lose = [&](const char* name) {
    const std::string id = repository.line({"rev-parse", name});
    fs::remove(folder.path() / ".git/objects" / id.substr(0, 2) / id.substr(2));
  };
  CHECK_FALSE(repository.read("HEAD", "lib/other.py"));
  lose("HEAD:lib/k.py");
  CHECK_THROWS_AS((void)repository.read("HEAD", "lib/k.py"), std::runtime_error);
  lose("HEAD:lib");
  CHECK_THROWS_AS((void)repository.read("HEAD", "lib/k.py"), std::runtime_error);
  CHECK_THROWS_AS((void)GitChanges(request).holds(harness::Side::base, "lib/k.py"),
                  std::runtime_error);
}

TEST_CASE("changed lines are the same for the working tree and for its commit") {
  Checkout checkout;
  checkout.write("a b.py", "1\n2\n3\n4\n");
  checkout.write("gone.py", "x\n");
  checkout.write("notes.md");
  checkout.commit_base();
  checkout.write("a b.py", "1\ntwo\n@@ too\n3\n");
  checkout.write("new.py", "y\nz");
  checkout.write("notes.md", "2");
  fs::remove(checkout.folder.path() / "gone.py");
  const auto check = [&](const std::string& head) {
    const auto files =
        git::changed_lines(checkout.repository, checkout.request.base.revision.commit, head,
                           [](const std::string& path) { return path.ends_with(".py"); });
    REQUIRE(files.size() == 3);
    CHECK(files[0].hunks == std::vector<git::Hunk>{{{2, 1}, {2, 2}}, {{4, 1}, {5, 0}}});
    CHECK(files[0].base.lines == std::set{2, 4});
    CHECK(files[0].head.lines == std::set{2, 3});
    CHECK(files[1].head.path == "");
    CHECK(files[2].head.lines == std::set{1, 2});
  };
  check("");
  check(Checkout::commit(checkout.repository).revision.commit);
}

}  // namespace
}  // namespace kg::run
