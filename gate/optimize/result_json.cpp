#include <nlohmann/json.hpp>

#include "gate/optimize/result.hpp"
#include "gate/report/json.hpp"

namespace kg::optimize {
namespace {

using Json = nlohmann::ordered_json;

const char* name_of(report::Status status) {
  if (status == report::Status::skipped) return "skipped";
  return status == report::Status::pass ? "pass" : "fail";
}

}  // namespace

std::string to_json(const Result& result) {
  const Outcome& outcome = result.outcome;
  Json rewrites = Json::array();
  for (const Decision& decision : outcome.rewrites) {
    rewrites.push_back({{"decision", decision.keep ? "keep" : "revert"},
                        {"reason", decision.reason},
                        {"speedup", decision.speedup ? Json(decision.speedup->mean) : Json()},
                        {"correct", name_of(decision.correct)},
                        {"anti_cheat", name_of(decision.anti_cheat)},
                        {"memory", name_of(decision.memory)}});
  }
  const std::optional<Winner>& winner = outcome.winner;
  const Json json{{"format_version", report::kFormatVersion},
                  {"kernel", result.identity.kernel},
                  {"file", result.identity.file},
                  {"model", result.identity.model},
                  {"branch", result.branch ? Json(result.branch->name) : Json()},
                  {"commit", result.branch ? Json(result.branch->commit) : Json()},
                  {"speedup", winner ? Json(winner->speedup.mean) : Json()},
                  {"pull_request", result.pull_request ? Json(*result.pull_request) : Json()},
                  {"rewrites", rewrites},
                  {"tokens", {{"input", outcome.tokens.input}, {"output", outcome.tokens.output}}},
                  {"log", result.log.string()},
                  {"report", winner ? Json::parse(report::to_json(winner->report)) : Json()}};
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace kg::optimize
