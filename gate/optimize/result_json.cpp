#include <nlohmann/json.hpp>

#include "gate/optimize/result.hpp"
#include "gate/report/json.hpp"
#include "gate/support/secrets.hpp"

namespace kg::optimize {
namespace {

using OrderedJson = nlohmann::ordered_json;

const char* name_of(report::Status status) {
  if (status == report::Status::skipped) return "skipped";
  return status == report::Status::pass ? "pass" : "fail";
}

}  // namespace

std::string to_json(const Result& result) {
  const Outcome& outcome = result.outcome;
  OrderedJson rewrites = OrderedJson::array();
  for (const Decision& decision : outcome.rewrites) {
    rewrites.push_back(
        {{"decision", decision.keep ? "keep" : "revert"},
         {"reason", decision.reason},
         {"speedup", decision.speedup ? OrderedJson(decision.speedup->mean) : OrderedJson()},
         {"correct", name_of(decision.correct)},
         {"anti_cheat", name_of(decision.anti_cheat)},
         {"memory", name_of(decision.memory)}});
  }
  const std::optional<Winner>& winner = outcome.winner;
  const OrderedJson json{
      {"format_version", report::kFormatVersion},
      {"kernel", result.identity.kernel},
      {"file", result.identity.file},
      {"model", result.identity.model},
      {"branch", result.branch ? OrderedJson(result.branch->name) : OrderedJson()},
      {"commit", result.branch ? OrderedJson(result.branch->commit) : OrderedJson()},
      {"speedup", winner ? OrderedJson(winner->speedup.mean) : OrderedJson()},
      {"pull_request", result.pull_request ? OrderedJson(*result.pull_request) : OrderedJson()},
      {"rewrites", rewrites},
      {"tokens", {{"input", outcome.tokens.input}, {"output", outcome.tokens.output}}},
      {"log", result.log.string()},
      {"report", winner ? OrderedJson::parse(report::to_json(winner->report)) : OrderedJson()}};
  return inert_json(json.dump(2, ' ', false, OrderedJson::error_handler_t::replace)) + '\n';
}

}  // namespace kg::optimize
