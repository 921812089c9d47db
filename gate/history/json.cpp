// Every JSON form of this room, in one file because the library is slow to compile.
#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "gate/history/bisect.hpp"
#include "gate/history/record.hpp"
#include "gate/history/views.hpp"
#include "gate/report/json.hpp"
#include "gate/report/names.hpp"
#include "gate/support/secrets.hpp"

namespace kg::history {
namespace {

using nlohmann::json;

constexpr int kMaxNesting = 32;

json without_samples(report::Report report) {
  for (report::Cell& cell : report.cells) {
    if (cell.timing) cell.timing->pairs.clear();
  }
  return json::parse(report::to_json(report));
}

/// Commit ids from a record reach git's command line.
void require_commit(const std::string& id) {
  const bool hexadecimal = id.find_first_not_of("0123456789abcdef") == std::string::npos;
  if (!hexadecimal || (id.size() != 40 && id.size() != 64)) {
    throw std::runtime_error("it names something that is not a commit");
  }
}

report::Report between_commits(const json& value) {
  report::Report report = report::from_json(value.dump());
  require_commit(report.base.commit);
  require_commit(report.head.commit);
  return report;
}

std::string text_of(const json& value) {
  return inert_json(value.dump(1, ' ', false, json::error_handler_t::replace)) + "\n";
}

json json_of(const Figure& figure) {
  const bool timed = figure.verdict != report::Speed::untimed;
  return {{"verdict", report::name_of(figure.verdict)},
          {"speedup", timed ? json(figure.speedup) : json()},
          {"speedup_interval", timed ? json{figure.low, figure.high} : json()}};
}

Figure figure_from(const json& value) {
  constexpr auto kNames = report::names_of(report::Speed{});
  const auto* const name = std::ranges::find(kNames, value.at("verdict").get<std::string>());
  if (name == kNames.end()) throw std::runtime_error("it has an unknown verdict");
  const json& interval = value.at("speedup_interval");
  return {static_cast<report::Speed>(name - kNames.begin()), value.at("speedup"), interval.at(0),
          interval.at(1)};
}

json json_of(const Point& point) {
  json out = json_of(point.step);
  out.update({{"commit", point.commit},
              {"subject", point.subject},
              {"committed_at", point.committed_at},
              {"failed", point.failed},
              {"level", point.level},
              {"pull_request", point.pull_request ? json_of(*point.pull_request) : json()},
              {"pinned", nullptr}});
  if (point.pinned) {
    out["pinned"] = json_of(point.pinned->figure);
    out["pinned"].update({{"commit", point.pinned->commit}, {"creep", point.pinned->creep}});
  }
  return out;
}

}  // namespace

std::string to_json(const Record& record) {
  json out{{"format_version", kRecordVersion},     {"subject", record.subject},
           {"committed_at", record.committed_at},  {"depth", record.depth},
           {"step", without_samples(record.step)}, {"pinned", json::array()}};
  for (const report::Report& pinned : record.pinned)
    out["pinned"].push_back(without_samples(pinned));
  for (const auto& [id, figure] : record.pull_request) out["pull_request"][id] = json_of(figure);
  return text_of(out);
}

Record record_from_json(std::string_view text) {
  const json in = json::parse(text, [](int depth, json::parse_event_t, json&) {
    if (depth > kMaxNesting) throw std::runtime_error("it is nested too deeply");
    return true;
  });
  if (const int version = in.at("format_version"); version != kRecordVersion) {
    throw std::runtime_error(
        fmt::format("it has format version {}; a newer kernelgate may read it", version));
  }
  Record record{.subject = in.at("subject"),
                .committed_at = in.at("committed_at"),
                .depth = in.at("depth"),
                .step = between_commits(in.at("step"))};
  for (const json& pinned : in.at("pinned")) record.pinned.push_back(between_commits(pinned));
  const json posted = in.value("pull_request", json::object());
  for (const auto& item : posted.items())
    record.pull_request[item.key()] = figure_from(item.value());
  return record;
}

std::string to_json(const std::vector<Trend>& trends, const std::vector<std::string>& problems) {
  json listed = json::array();
  for (const Trend& trend : trends) {
    json points = json::array();
    for (const Point& point : trend.points) points.push_back(json_of(point));
    listed.push_back({{"kernel", trend.kernel}, {"cell", trend.cell}, {"points", points}});
  }
  return text_of(
      {{"format_version", report::kFormatVersion}, {"trends", listed}, {"problems", problems}});
}

std::string to_json(const Bisection& bisection) {
  const Symptom& symptom = bisection.symptom;
  const bool found = bisection.candidates.size() == 1;
  return text_of({{"format_version", report::kFormatVersion},
                  {"commit", found ? json(bisection.candidates.front()) : json()},
                  {"candidates", bisection.candidates},
                  {"confirmed", bisection.confirmed},
                  {"kernel", symptom.finding.kernel},
                  {"check", symptom.finding.check},
                  {"cell", symptom.cell ? json(symptom.cell->id) : json()},
                  {"commits", bisection.commits},
                  {"judged", bisection.judged}});
}

}  // namespace kg::history
