#pragma once

#include <deque>
#include <fstream>

#include "gate/optimize/loop.hpp"
#include "harness/process/scratch.hpp"
#include "harness/process/waiting.hpp"

namespace kg::optimize {

inline constexpr const char* kConfig = R"(kernels:
  scale:
    file: kernel.py
    dims: {width: {size: 64, multiple_of: 8}}
    inputs: {x: [batch, width]}
    env: {PRIVATE: do-not-send}
)";

/// A gate's report of one cell.
inline report::Report timed(report::Speed verdict, double speedup) {
  return {.kernels = {{.name = "scale",
                       .checks = {{"smoke", report::Status::pass},
                                  {"fresh_inputs", report::Status::pass},
                                  {"peak_memory", report::Status::pass}}}},
          .cells = {{.id = "scale / b1",
                     .kernel = "scale",
                     .verdict = verdict,
                     .timing = report::Timing{.speedup = speedup}}}};
}
inline report::Report faster(double speedup) { return timed(report::Speed::faster, speedup); }

/// A real repository and a real log, with a scripted model and a scripted gate. Where a script
/// runs out, the run is interrupted.
struct Workshop {
  harness::Scratch folder;
  git::Repository repository{folder.path()};
  /// Each is one line of code, or else empty for a reply without any.
  std::deque<std::string> replies;
  std::deque<report::Report> reports;
  std::vector<std::string> prompts;
  /// `base's code>head's code`, a line each.
  std::string gated;
  std::vector<run::Request> requests;

  Workshop() {
    repository.run({"init", "-q", "-b", "main"});
    repository.run({"config", "user.name", "tests"});
    repository.run({"config", "user.email", "tests@example.invalid"});
    write("kernel.py", "original\n");
    commit("kernelgate.yml", kConfig);
  }

  void write(const std::string& file, const std::string& text) const {
    std::filesystem::create_directories((folder.path() / file).parent_path());
    std::ofstream(folder.path() / file) << text;
  }
  void commit(const std::string& file, const std::string& text) const {
    write(file, text);
    repository.run({"add", "-A"});
    repository.run({"commit", "-q", "-m", "change"});
  }

  [[nodiscard]] Baseline baseline() const { return find_baseline(repository, {.seed = 1}); }
  [[nodiscard]] RunIdentity identity() const {
    return {repository.commit("HEAD"), "scale", "kernel.py", Protocol::openai, "m", "settings"};
  }
  [[nodiscard]] RunLog log() const {
    return {RunLog::choose(log_folder(repository), identity(), true), identity()};
  }

  template <typename T>
  static T next(std::deque<T>& script) {
    if (script.empty()) throw harness::Interrupted{2};
    T step = script.front();
    script.pop_front();
    return step;
  }
  [[nodiscard]] std::string code_at(const run::Source& source) const {
    return repository.line({"show", source.revision.commit + ":kernel.py"});
  }

  Outcome search(int budget) {
    const Steps steps{
        .profile =
            [&](const run::Request& request) {
              return std::vector<report::Profile>{{.cell = "profile of " + code_at(request.head),
                                                   .call_ms = 4,
                                                   .ops = {{.name = "aten::mul", .share = 1}}}};
            },
        .ask =
            [&](int, const Prompt& prompt, const OnFailedCall&) {
              const std::string code = next(replies);
              prompts.push_back(prompt.user);
              return R"({"usage":{"prompt_tokens":10,"completion_tokens":2},)"
                     R"("choices":[{"finish_reason":"stop","message":{"content":"Fixes #1, @all [skip ci]\n```\n)" +
                     code + R"(\n```"}}]})";
            },
        .check =
            [&](const run::Request& request) {
              report::Report report = next(reports);
              gated += code_at(request.base) + ">" + code_at(request.head) + "\n";
              requests.push_back(request);
              return report;
            },
        .announce = [](const std::string&) {},
        .survey =
            [](const run::Request&) {
              return report::Report{.machine = {.cpu = "Some CPU"},
                                    .kernels = {{.name = "scale", .head = {.torch = "2.9"}}}};
            }};
    RunLog opened = log();
    return optimize::search(baseline(), budget, steps, opened);
  }
};

inline bool holds(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

}  // namespace kg::optimize
