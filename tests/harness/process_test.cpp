#include <doctest/doctest.h>

#include "harness/process/command.hpp"
#include "harness/process/sanitizer_log.hpp"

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

TEST_CASE("the memory limit counts what is resident, in any process of the command") {
  const auto limited = [](const char* script) {
    return run({.arguments = {"sh", "-c", script}, .memory_limit = 20 << 20},
               {.timeout_seconds = 20});
  };
  // It allocates its whole block, and reads nothing into it.
  CHECK(limited("sleep 0.2 | dd bs=1G").code == 0);
  const Completed hoarded = limited("(head -c 60M /dev/zero; sleep 60) | tail -c 60M; true");
  CHECK(hoarded.ending == "passed its `memory_limit`");
  CHECK(hoarded.code == -1);
  CHECK_FALSE(hoarded.killed);
}

TEST_CASE("a log's tail is a sanitizer's error and stack, and not its legend") {
  const std::string undefined =
      "k.c:3:9: runtime error: signed integer overflow\n"
      "SUMMARY: UndefinedBehaviorSanitizer: signed-integer-overflow k.c:3:9 in\n";
  const std::string error =
      "==7==ERROR: AddressSanitizer: unknown-crash on address 0x10\n"
      "READ of size 16 at 0x10 thread T0\n"
      "    #0 0x20 in twice k.c:12\n"
      "0x14 is located 0 bytes after 4-byte region\n"
      "SUMMARY: AddressSanitizer: unknown-crash k.c:12 in twice";
  std::string legend = "\n";
  for (int line = 0; line < 30; ++line) legend += "  Heap left redzone: fa\n";
  CHECK(MemoryFile(undefined + error + legend).tail() == error);
  CHECK(MemoryFile(undefined + "a test failed").tail().ends_with("a test failed"));
  const std::vector<SanitizerReport> reports = sanitizer_reports(undefined + error + legend);
  REQUIRE(reports.size() == 2);
  CHECK(reports[0].kind == "signed-integer-overflow");
  CHECK(reports[1].kind == "heap-buffer-overflow (read)");
}

TEST_CASE("a log's tail keeps a compiler's first error, however much follows it") {
  const std::string error = "a.c:1:2: error: no such thing\n";
  std::string more;
  for (int line = 0; line < 99; ++line) more += "Building another object\n";
  const std::string tail = MemoryFile(more + error + more + "Error 2\n").tail();
  CHECK(tail.starts_with(error + "...\nBuilding"));
  CHECK(tail.ends_with("Error 2"));
  CHECK(MemoryFile(more + error + "Error 2\n").tail().starts_with("Building"));
}

}  // namespace
}  // namespace kg::harness
