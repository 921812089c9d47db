#include <doctest/doctest.h>

#include "harness/process/command.hpp"

namespace kg::harness {
namespace {

TEST_CASE("no secret is passed on, under any name") {
  const Environment kept = without_secrets({{"PATH", "/bin"},
                                            {"TOKENIZERS_PARALLELISM", "false"},
                                            {"GITHUB_TOKEN", "ghs_0123456789"},
                                            {"GITHUB_ENV", "/commands"},
                                            {"MY_API_KEY", "sk-0123456789"},
                                            {"HEADER", "Bearer sk-0123456789"},
                                            {"REMOTE", "https://ci:pw@git.example/a"}});
  CHECK(kept == Environment{{"PATH", "/bin"}, {"TOKENIZERS_PARALLELISM", "false"}});
}

TEST_CASE("an offline command has a network of its own, where the system allows") {
  const auto network = [](bool offline) {
    return run({.arguments = {"readlink", "/proc/self/ns/net"}, .offline = offline}).output;
  };
  CHECK((network(true) != network(false)) == can_go_offline());
}

TEST_CASE("a command's streams and ending are captured") {
  const Completed done = run({{"sh", "-c", "cat; echo oops >&2; exit 4"}}, {.input = "text"});
  CHECK(done.code == 4);
  CHECK(done.output == "text");
  CHECK(done.errors == "oops\n");
  CHECK(run({{"sh", "-c", "kill -SEGV $$"}}).ending == "was killed by SIGSEGV");
  CHECK(run({{"sleep", "60"}}, {.timeout_seconds = 0.1}).ending == "ran past its limit of 0.1 s");
  CHECK_THROWS_WITH(run({{"no-such-program"}}), doctest::Contains("cannot run no-such-program"));
}

}  // namespace
}  // namespace kg::harness
