#include "gate/run/machine_code.hpp"

#include <doctest/doctest.h>
#include <fmt/format.h>

namespace kg::run {
namespace {

/// A loop at `at`, which reads a constant and calls another function.
std::string looping(const char* name, unsigned at, const char* step = "add    $0x1,%rax") {
  return fmt::format(
      "\n{1:016x} <{0}>:\n    {1:x}:\tmovss  0x{6:x}(%rip),%xmm1        # 2000 <_fini+0x{6:x}>\n"
      "    {2:x}:\t{5}\n    {3:x}:\tjne    {2:x} <{0}+0x8>\n    {4:x}:\tjmp    1030 <free@plt>\n",
      name, at, at + 8, at + 12, at + 14, step, 0x2000 - at);
}

std::string padding(unsigned at) { return fmt::format("    {:x}:\tnopw   0x0(%rax,%rax,1)\n", at); }

CodeDifference between(const std::string& base, const std::string& head) {
  CodeDifference found;
  found.add({functions_in(base), functions_in(head)});
  return found;
}

TEST_CASE("a function that only moved has not changed, and one with another instruction has") {
  const std::string base = looping("hot(float*)", 0x1100);
  const CodeDifference moved =
      between(base, looping("new", 0x1100) + looping("hot(float*)", 0x1120));
  CHECK(moved.changed.empty());
  CHECK(moved.has_moved);
  CHECK_FALSE(between(base, base).has_moved);
  CHECK(between(base, looping("hot(float*)", 0x1100, "add    $0x2,%rax")).changed ==
        std::vector<std::string>{"hot(float*)"});
}

TEST_CASE("alignment is lost only where a build asks for less of it") {
  const std::string first = looping("first", 0x1100);
  const std::string aligned = first + padding(0x1113) + looping("hot", 0x1140);
  CHECK(between(aligned, first + looping("hot", 0x1120)).aligns_more.base);
  CHECK(between(first + looping("hot", 0x1120), aligned).aligns_more.head);
  // It needed no padding this time.
  CHECK_FALSE(between(aligned, looping("first", 0x1160) + looping("hot", 0x1180)).aligns_more.base);
  const std::string displaced =
      first + padding(0x1113) + looping("new", 0x1140) + looping("hot", 0x1160);
  CHECK_FALSE(between(aligned, displaced).aligns_more.base);
}

}  // namespace
}  // namespace kg::run
