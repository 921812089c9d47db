#include <doctest/doctest.h>

#include "gate/report/coverage.hpp"
#include "gate/run/changed_code.hpp"
#include "gate/run/turns.hpp"
#include "harness/process/scratch.hpp"

namespace kg::run {
namespace {

/// A line each: `f2` is of function f at depth 2, and `F2` also opens its block.
std::vector<Statement> statements_in(const std::string& text) {
  std::vector<Statement> found;
  for (const std::string& word : split(text, ' ')) {
    const int line = static_cast<int>(found.size()) + 1;
    found.push_back({line, line, lowered(word.substr(0, 1)), word[1] - '0', word[0] < 'a', {line}});
  }
  return found;
}

std::string missed_by(const std::string& base, const std::string& head, const std::set<int>& ran) {
  const auto version = [](const std::string& text) {
    return git::FileVersion{"a.py", replaced(lowered(text), " ", "\n") + "\n"};
  };
  ChangedCode code;
  code.add_python(git::compared(version(base), version(head)), statements_in(base),
                  statements_in(head));
  std::vector<std::string> places;
  const harness::Lines lines = code.watch.changed_among({{"a.py", ran}});
  for (const report::Missed& each : coverage_of(code, lines, false, Accepts({})).missed) {
    places.push_back(place_of(each));
  }
  return joined(places, ", ");
}

TEST_CASE(
    "missed lines go together until a function, an unchanged line or one that ran parts them") {
  CHECK(missed_by("F1a f1e", "F1A f1B f1C f1D f1e", {}) == "a.py:2-4 in f");
  CHECK(missed_by("F1a f1e", "F1a f1b f1c f1d f1e", {3}) == "a.py:2 in f, a.py:4 in f");
  CHECK(missed_by("f1b", "F1a f1b f1c G1d", {}) == "a.py:1 in f, a.py:3 in f, a.py:4 in g");
}

TEST_CASE("a removed statement counts as a change to its neighbour in the same block") {
  CHECK(missed_by("F1a F2b f2c f1d", "F1a F2b f1d", {1, 3}) == "a.py:2 in f");
  CHECK(missed_by("F1a F2b f2c f1d", "F1a F2c f1d", {1, 3}) == "a.py:2 in f");
  CHECK(missed_by("F1a F2b f2c F2d", "F1a F2b F2d", {1, 3}) == "a.py:2 in f");
  CHECK(missed_by("F1a G1b H1c", "F1a H1c", {}) == "");
}

TEST_CASE("a gate waits for another's turn at the clock, but not for ever") {
  struct : Progress {
    int waits = 0;
    void begin(const std::string& /*activity*/, std::optional<double> /*seconds*/) override {
      ++waits;
    }
  } progress;
  const harness::Scratch folder;
  Turns first(folder.path() / "lock");
  Turns second(folder.path() / "lock", 0.15);
  CHECK(second.take(progress).get() >= 0);
  const harness::Descriptor held = first.take(progress);
  CHECK(Turns(folder.path() / "other").take(progress).get() >= 0);
  CHECK(progress.waits == 0);
  CHECK(second.take(progress).get() < 0);
  CHECK(second.take(progress).get() < 0);
  CHECK(progress.waits == 1);
}

}  // namespace
}  // namespace kg::run
