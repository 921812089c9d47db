#pragma once

#include "gate/record/change.hpp"

namespace kg::record {

/// Which of pytest's tests to start. Tests go by their ids, and files by their paths from the root.
struct TestPlan {
  /// Known to reach no changed function.
  std::vector<std::string> spared;
  /// Those that need not even be collected.
  std::set<std::string> spared_files;
  /// Known to reach one.
  std::vector<std::string> first;
  /// The order for the rest, in case the budget runs out.
  std::vector<std::string> likely_files;

  [[nodiscard]] bool spares_any() const { return !spared.empty() || !spared_files.empty(); }
};

struct TestsSeen {
  /// The file of each test that was to run.
  std::map<std::string, std::string> due;
  /// Those that were collected.
  std::set<std::string> files;
  std::set<std::string> finished;
  /// Another may reach more on the next machine, so the map learns nothing from it.
  std::set<std::string> passed;
  /// For each test, the file and the first line of each piece of the project's code that it ran.
  std::map<std::string, std::set<std::pair<std::string, int>>> ran;
};

/// Which functions each test runs, kept from run to run. It decides only which tests start, so a
/// wrong one costs calls, and the report then says that the function was not reached.
class TestMap {
 public:
  /// Takes what text() gave, or any other text as an empty map. It forgets each test whose file, or
  /// any function that it ran, is otherwise in `tree`.
  TestMap(const std::string& text, std::filesystem::path tree, Outliner outliner);

  [[nodiscard]] TestPlan plan_for(const Change& change) const;
  void learn(const TestsSeen& seen);
  [[nodiscard]] std::string text() const;

 private:
  struct Function {
    std::string file;
    std::string name;
    std::string digest;
  };
  struct Test {
    std::string file;
    /// Indices of functions.
    std::set<std::size_t> ran;
  };

  void forget_what_is_stale();
  [[nodiscard]] std::uint64_t digest_of(const std::string& file) const;

  std::filesystem::path tree_;
  Outliner outliner_;
  std::map<std::string, std::uint64_t> files_;
  std::vector<Function> functions_;
  std::map<std::string, Test> tests_;
  /// The test files all of whose tests are here.
  std::set<std::string> whole_files_;
};

}  // namespace kg::record
