#pragma once

#include <set>
#include <stdexcept>
#include <string_view>

#include "harness/targets/suite/documents.hpp"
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

/// The `json` format of docs/targets.md, among any other text.
class NamedTimes {
 public:
  NamedTimes();
  NamedTimes(const NamedTimes&) = delete;
  NamedTimes& operator=(const NamedTimes&) = delete;

  /// Leaves any throwing to finish(), since the results may turn out to be elsewhere.
  void feed(std::string_view text);
  Readings finish();

 private:
  void add(const nlohmann::json& document, bool stands_alone, int depth);
  void add_row(const nlohmann::json& row);
  void note_timeless(const std::string& name);

  DocumentFinder finder_;
  Readings readings_;
  /// For each name, the other fields of each benchmark that has it.
  std::map<std::string, std::map<std::string, std::size_t>> twins_;
  /// The names of what looks like a result, but gives no time.
  std::set<std::string> timeless_;
  std::optional<std::string> unreadable_;
};

/// A POSIX extended regular expression that selects these benchmarks, and no others.
std::string google_benchmark_filter(const std::vector<std::string>& names);

}  // namespace kg::harness
