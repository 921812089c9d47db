#include "gate/optimize/loop.hpp"

#include <fmt/format.h>

#include <ranges>

#include "gate/optimize/code_block.hpp"
#include "gate/optimize/commits.hpp"
#include "gate/optimize/explanation.hpp"
#include "gate/report/json.hpp"
#include "gate/support/format.hpp"

namespace kg::optimize {
namespace {

constexpr std::uint64_t kSeeds = std::uint64_t{1} << 53;

/// Versions go by number: 0 is the original, and N is rewrite N.
class Search {
 public:
  Search(const Baseline& baseline, const Steps& steps, RunLog& log)
      : baseline_(baseline), steps_(steps), log_(log), situation_{baseline.kernel, baseline.file} {}

  Outcome run(int budget) {
    // A reply that was paid for is judged, even if the budget has since been cut.
    for (int rewrite = 1; rewrite <= budget || logged(Event::reply, rewrite); ++rewrite) {
      const bool refused = !logged(Event::reply, rewrite) && is_refusal(ask(rewrite));
      const Decision decision = judge(rewrite);
      announce(fmt::format("rewrite {}", rewrite), decision);
      if (decision.keep) kept_.push_back(rewrite);
      situation_.lessons.push_back({decision.keep, decision.feedback, source_of(rewrite)});
      outcome_.rewrites.push_back(decision);
      // The next prompt would be nearly the same, and so would its answer and its price.
      if (refused) {
        outcome_.refusal = decision.reason;
        break;
      }
    }
    // Errors and memory can creep past a limit in steps that each stay within it. The version
    // before may then still be good.
    for (; !outcome_.winner && !kept_.empty(); kept_.pop_back()) confirm(kept_.back());
    count_tokens();
    return outcome_;
  }

 private:
  [[nodiscard]] std::optional<Record> logged(Event event, int rewrite) const {
    return log_.transcript().find(event, rewrite);
  }
  [[nodiscard]] int best() const { return kept_.empty() ? 0 : kept_.back(); }
  [[nodiscard]] Reply decoded(const Record& record) const {
    return decode(log_.transcript().identity.protocol, record.body);
  }
  [[nodiscard]] std::string source_of(int version) const {
    return version == 0 ? baseline_.source : log_.transcript().code_of(version).value_or("");
  }

  [[nodiscard]] run::Source commit_of(int version) const {
    const run::Source& original = baseline_.request.base;
    if (version == 0) return original;
    const std::string label = fmt::format("rewrite {}", version);
    return run::Source::of_commit(
        label, commit_replacement(
                   git::Repository(baseline_.request.repository),
                   {original.revision.commit, baseline_.file, source_of(version), label + "\n"}));
  }

  /// From a run that had the best version as its head.
  void note_setting(run::Request request) {
    request.time = false;
    const report::Report report =
        best() > 0 ? gate(Event::verdict, best()) : steps_.survey(request);
    situation_.setting = setting_of(report, baseline_.kernel.name);
    for (const report::Cell& cell : report.cells) {
      if (cell.kernel == baseline_.kernel.name && cell.memory) {
        situation_.memory[label_of(cell)] = cell.memory->head_bytes;
      }
    }
  }

  /// Each rewrite that is still kept was made from the one before.
  [[nodiscard]] std::vector<std::string> explanation() const {
    std::vector<std::string> lines;
    for (const int rewrite : kept_) {
      const auto said = prose_in(decoded(logged(Event::reply, rewrite).value_or(Record{})).text);
      if (!said.empty() && !lines.empty()) lines.emplace_back();
      lines.insert(lines.end(), said.begin(), said.end());
    }
    return lines;
  }

  Reply ask(int rewrite) {
    if (profiled_ != best()) {
      run::Request request = baseline_.request;
      request.head = commit_of(best());
      request.selection.kernels = {baseline_.kernel.name};
      situation_.profiles = steps_.profile(request);
      situation_.source = source_of(best());
      note_setting(request);
      profiled_ = best();
    }
    const Prompt prompt = prompt_for(situation_);
    log_.add({Event::prompt, rewrite, prompt.system, prompt.user});
    const auto on_failure = [&](const std::string& why, const std::string& body) {
      log_.add({Event::failed_call, rewrite, why, body});
    };
    Record reply{Event::reply, rewrite, "", steps_.ask(rewrite, prompt, on_failure)};
    reply.text = decoded(reply).text;
    log_.add(reply);
    return decoded(reply);
  }

  /// Why the gate need not run; empty if it must.
  [[nodiscard]] std::string objection_to(int rewrite) const {
    const std::string code = source_of(rewrite);
    if (code.empty()) return why_no_code(decoded(logged(Event::reply, rewrite).value_or(Record{})));
    if (code == baseline_.source) return "the file is unchanged from the original";
    for (int earlier = 1; earlier < rewrite; ++earlier) {
      if (code == source_of(earlier)) return fmt::format("the file repeats rewrite {}", earlier);
    }
    return "";
  }

  Decision judge(int rewrite) {
    const std::string objection = objection_to(rewrite);
    if (objection.empty()) return decide(gate(Event::verdict, rewrite), baseline_.kernel.name);
    if (!logged(Event::verdict, rewrite))
      log_.add({Event::verdict, rewrite, "revert: " + objection});
    return reverted(objection);
  }

  report::Report gate(Event event, int rewrite) {
    if (const auto record = logged(event, rewrite)) return report::from_json(record->body);
    const bool confirming = event == Event::confirmation;
    run::Request request = baseline_.request;
    request.base = commit_of(confirming ? 0 : best());
    request.head = commit_of(rewrite);
    if (!confirming) request.profiles = run::Request::Profiles::none;
    if (request.seed) {
      const int step = confirming ? kMaxRewrites + rewrite : rewrite;
      request.seed = (*request.seed + static_cast<std::uint64_t>(step)) % kSeeds;
    }
    report::Report report = steps_.check(request);
    for (const report::Finding& error : report.errors) {
      // No rewrite can mend the original or the gate, so further calls would be wasted.
      if (error.side.empty() || (error.side == "base" && (confirming || best() == 0))) {
        throw std::runtime_error(fmt::format(
            "no verdict on rewrite {}: {}; mend that, and run the same command again to resume",
            rewrite, plain_text(error.message)));
      }
    }
    const Decision decision = decide(report, baseline_.kernel.name);
    log_.add({event, rewrite, (decision.keep ? "keep: " : "revert: ") + decision.reason,
              report::to_json(report)});
    return report;
  }

  void confirm(int rewrite) {
    report::Report report = gate(Event::confirmation, rewrite);
    Decision decision = decide(report, baseline_.kernel.name);
    announce(fmt::format("rewrite {} against the original", rewrite), decision);
    if (decision.keep && decision.speedup) {
      outcome_.winner = {rewrite, std::move(report), *decision.speedup, explanation(),
                         shapes_of(baseline_.kernel)};
    } else {
      decision.reason = "not confirmed against the original; " + decision.reason;
      outcome_.rewrites.at(static_cast<std::size_t>(rewrite - 1)) = decision;
    }
  }

  void announce(const std::string& what, const Decision& decision) const {
    steps_.announce(
        fmt::format("{}: {}, {}", what, decision.keep ? "KEEP" : "REVERT", decision.reason));
  }

  void count_tokens() {
    for (const Record& record : log_.transcript().records) {
      if (record.event != Event::reply && record.event != Event::failed_call) continue;
      const Tokens tokens = decoded(record).tokens;
      outcome_.tokens.input += tokens.input;
      outcome_.tokens.output += tokens.output;
    }
  }

  const Baseline& baseline_;
  const Steps& steps_;
  RunLog& log_;
  Situation situation_;
  std::optional<int> profiled_;
  std::vector<int> kept_;
  Outcome outcome_;
};

}  // namespace

Outcome search(const Baseline& baseline, int budget, const Steps& steps, RunLog& log) {
  return Search(baseline, steps, log).run(budget);
}

}  // namespace kg::optimize
