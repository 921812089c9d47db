#pragma once

#include <stdexcept>
#include <string_view>

#include "harness/targets/suite/reading.hpp"

/// What harnesses write, as readings. One that `ran` has at least one time, and each is finite and
/// above zero. Each function throws Unreadable, and nothing else.
namespace kg::harness {

/// what() goes after a subject: `wrote results that ...`.
struct Unreadable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

Readings read_google_benchmark(std::string_view text);
Readings read_nvbench(std::string_view text);
/// The `json` format of docs/suites.md, among any other lines.
Readings read_named_times(std::string_view text);

/// A POSIX extended regular expression that selects these benchmarks, and no others.
std::string google_benchmark_filter(const std::vector<std::string>& names);

}  // namespace kg::harness
