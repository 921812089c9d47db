#include "gate/run/blame.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/support/text.hpp"

namespace kg::run {
namespace {

using Kind = harness::Fault::Kind;

/// The sides' folders differ only by these names.
std::string without_sides(const std::string& text) { return replaced(text, "/head", "/base"); }

/// The first that speaks of an error, as a compiler's does, or else the last.
std::string telling_line(const std::string& log) {
  const std::vector<std::string> lines = split(log, '\n');
  if (lines.empty()) return "";
  const auto found = std::ranges::find_if(
      lines, [](const std::string& line) { return lowered(line).find("error") != line.npos; });
  std::string line = found != lines.end() ? *found : lines.back();
  std::erase_if(line, [](char c) { return c >= '0' && c <= '9'; });
  return without_sides(line);
}

}  // namespace

std::string sentence_of(const harness::Fault& fault) {
  if (fault.kind == Kind::unexpected) return fault.what();
  if (fault.kind == Kind::killed) {
    return fmt::format(
        "a process of {}'s {}, which the gate did not ask for; see whether the machine ran out of "
        "memory, and run again",
        name_of(fault.side), fault.what());
  }
  return fmt::format("{} {}", fault.is_the_sides() ? name_of(fault.side) : "the kernel",
                     fault.what());
}

bool are_alike(const harness::Fault& one, const harness::Fault& other) {
  // These name a line, which an edit above it moves.
  const auto is_an_access = [](const std::string& text) {
    return text.starts_with("raised OutOfBoundsError") || text.starts_with("raised RaceError");
  };
  if (is_an_access(one.what())) return telling_line(one.what()) == telling_line(other.what());
  if (one.kind != other.kind || without_sides(one.what()) != without_sides(other.what()))
    return false;
  // An exit status alone does not say why.
  return one.kind != Kind::died || telling_line(one.log_tail) == telling_line(other.log_tail);
}

}  // namespace kg::run
