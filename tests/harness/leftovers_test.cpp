#include <doctest/doctest.h>
#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include "harness/process/command.hpp"
#include "harness/process/machine.hpp"
#include "harness/process/scratch.hpp"
#include "harness/process/shared_memory.hpp"

namespace kg::harness {
namespace {

namespace fs = std::filesystem;

TEST_CASE("nothing that a command started outlives it") {
  std::string before;
  SUBCASE("a job in the background") { before = ""; }
  SUBCASE("a daemon with a session and an environment of its own") { before = "setsid env -i"; }
  SUBCASE("one that ignores SIGTERM") { before = "trap '' TERM; setsid"; }
  const Completed done = run({{"sh", "-c", before + " sleep 60 & echo $!; sleep 0.05"}});
  REQUIRE(done.code == 0);
  CHECK(has_exited(std::stoi(done.output)));
}

TEST_CASE("a command that is cut short may first remove its lock, and has failed all the same") {
  const Scratch folder;
  const Completed done = run(
      {{"sh", "-c", "trap 'mv lock freed; exit 0' TERM; : > lock; sleep 60 & wait"}, folder.path()},
      {.timeout_seconds = 0.3});
  CHECK(done.code == -1);
  CHECK(fs::exists(folder.path() / "freed"));
}

TEST_CASE("OpenMP's file goes with the process that could not remove it") {
  const Completed done =
      run({{"sh", "-ec",
            fmt::format("f=/dev/shm/__KMP_REGISTERED_LIB_$$_{}; : > $f; printf $f; kill -9 $$",
                        getuid())}});
  REQUIRE(done.output.starts_with("/dev/shm/"));
  CHECK_FALSE(fs::exists(done.output));
}

TEST_CASE("a command gets its arguments, folder and environment whole") {
  const Completed done =
      run({.arguments = {"/bin/sh", "-c", R"(echo "$1|$2|$A|$B|$PWD")", "", "", "two\nlines"},
           .folder = "/",
           .environment = {{"A", ""}, {"B", "x=y"}}});
  CHECK(done.output == "|two\nlines||x=y|/\n");
}

TEST_CASE("shared memory holds a descriptor only while it is in use") {
  const auto descriptors = [] {
    return std::distance(fs::directory_iterator("/proc/self/fd"), {});
  };
  const auto before = descriptors();
  SharedMemory memory;
  CHECK(descriptors() == before);
  *memory.at(0, 1) = std::byte{7};
  CHECK(descriptors() == before + 1);
  memory.close();
  CHECK(descriptors() == before);
  CHECK(*memory.at(0, 1) == std::byte{0});
}

TEST_CASE("shared memory keeps within the limit on a file's size") {
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small{1 << 20, usual.rlim_max};
  setrlimit(RLIMIT_FSIZE, &small);
  const SharedMemory memory;
  CHECK(memory.fd() >= 0);
  setrlimit(RLIMIT_FSIZE, &usual);
  CHECK(memory.size() == 1 << 20);
}

}  // namespace
}  // namespace kg::harness
