#include "harness/targets/suite/readers.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

namespace kg::harness {
namespace {

using Document = nlohmann::json;

/// Tells apart benchmarks that were registered under one name.
constexpr std::string_view kTwinMark = " #";

/// A log may name something new in each of its lines.
constexpr std::size_t kMostTimeless = 20;
constexpr int kDeepestRow = 8;

std::string twin_name(const std::string& name, std::size_t earlier) {
  return earlier == 0 ? name : fmt::format("{}{}{}", name, kTwinMark, earlier + 1);
}

template <typename Read>
Readings read_document(const Read& read) {
  Readings readings;
  try {
    read(readings);
  } catch (const Document::parse_error&) {
    throw Unreadable("wrote results that are cut short, or are not JSON");
  } catch (const Document::exception& error) {
    const std::string_view what = error.what();
    throw Unreadable(
        fmt::format("wrote results of another form: {}", what.substr(what.find(' ') + 1)));
  }
  return readings;
}

void give_up_on(Reading& reading, Reading::Status status, std::string why) {
  if (!reading.failed()) reading = {.status = status, .why = std::move(why)};
}

/// A number, or one in a string. Anything else is NaN.
double number_of(const Document& value) {
  const auto plain = [](const Document& number) {
    return number.is_number() ? number.get<double>() : std::nan("");
  };
  return value.is_string() ? plain(Document::parse(value.get<std::string>(), nullptr, false))
                           : plain(value);
}

void add_time(Reading& reading, const Document& value, const std::string& unit) {
  static const std::map<std::string, double> kUnits{
      {"ns", 1},        {"nanoseconds", 1},    {"us", 1e3},     {"\u00b5s", 1e3},
      {"\u03bcs", 1e3}, {"microseconds", 1e3}, {"ms", 1e6},     {"milliseconds", 1e6},
      {"s", 1e9},       {"sec", 1e9},          {"seconds", 1e9}};
  const std::size_t slash = std::min(unit.find('/'), unit.size());
  const std::string per = unit.substr(slash);
  const auto scale = kUnits.find(unit.substr(0, slash));
  if (scale == kUnits.end() || !(per.empty() || per == "/iter" || per == "/op" || per == "/call")) {
    give_up_on(reading, Reading::Status::broken,
               fmt::format("gives the unknown unit \"{}\"; write ns, us, ms or s", unit));
    return;
  }
  const double ns = number_of(value) * scale->second;
  if (!std::isfinite(ns) || ns <= 0) {
    give_up_on(reading, Reading::Status::broken, "gives a time that is not a number above zero");
  } else if (reading.ran()) {
    reading.ns.push_back(ns);
  }
}

void add_google_row(Reading& reading, const Document& row) {
  if (row.value("error_occurred", false)) {
    give_up_on(reading, Reading::Status::wrong,
               "reports an error: " + row.value("error_message", ""));
  } else if (row.value("skipped", false)) {
    give_up_on(reading, Reading::Status::skipped, row.value("skip_message", ""));
  } else if (row.value("run_type", "iteration") == "iteration") {
    add_time(reading, row.at("real_time"), row.at("time_unit"));
    reading.iterations = row.at("iterations").get<std::int64_t>() /
                         std::max<std::int64_t>(row.value("threads", 1), 1);
  } else if (reading.ns.empty()) {
    // The source asked for aggregates only.
    add_time(reading, row.at("real_time"), row.at("time_unit"));
  }
}

const Document& nvbench_list(const Document& holder, const char* key) {
  static const Document kNone = Document::array();
  const auto found = holder.find(key);
  return found != holder.end() && !found->is_null() ? *found : kNone;
}

std::string nvbench_name(const Document& benchmark, const Document& state) {
  std::string name = benchmark.at("name");
  // A host-only benchmark lists no devices, and its states hold any number there.
  const Document& devices = nvbench_list(benchmark, "devices");
  if (const auto device = state.find("device");
      device != state.end() && *device != 0 &&
      std::find(devices.begin(), devices.end(), *device) != devices.end()) {
    name += "/Device=" + device->dump();
  }
  for (const Document& axis : nvbench_list(state, "axis_values")) {
    name += fmt::format("/{}={}", axis.at("name").get<std::string>(),
                        axis.at("value").get<std::string>());
  }
  return name;
}

void add_nvbench_state(Reading& reading, const Document& state) {
  if (state.value("is_skipped", false)) {
    const std::string why = state.value("skip_reason", "");
    const bool threw = why.starts_with("Unexpected error");
    give_up_on(reading, threw ? Reading::Status::wrong : Reading::Status::skipped,
               threw ? "reports an error: " + why : why);
    return;
  }
  for (const Document& summary : nvbench_list(state, "summaries")) {
    const std::string tag = summary.at("tag");
    if (tag != "nv/cold/time/gpu/mean" && tag != "nv/cpu_only/time/cpu/mean") continue;
    for (const Document& entry : summary.at("data")) {
      if (entry.at("name") == "value") add_time(reading, entry.at("value"), "s");
    }
  }
  if (reading.ran() && reading.ns.empty()) {
    give_up_on(reading, Reading::Status::broken, "gives no mean time");
  }
}

std::optional<std::string> error_in(const Document& row) {
  const auto error = row.find("error");
  // NOLINTNEXTLINE(readability-container-size-empty): no JSON string is `empty()`.
  if (error == row.end() || error->is_null() || *error == false || *error == "")
    return std::nullopt;
  return "reports an error" + (error->is_string() ? ": " + error->get<std::string>() : "");
}

/// A benchmark may have a `level` too, but as a number.
bool is_log_line(const Document& object) {
  return !object.contains("unit") &&
         std::ranges::any_of(
             std::array{"level", "levelname", "severity", "logger", "msg"},
             [&](const char* key) { return object.contains(key) && object.at(key).is_string(); });
}

/// Amid other text, only a whole row is one.
bool is_named_row(const Document& object, bool stands_alone) {
  const bool is_named = object.contains("name") && !object.at("name").is_object();
  const bool has_value = object.contains("value");
  const bool has_unit = object.contains("unit");
  if (is_named && (error_in(object) || (has_value && has_unit))) return true;
  return stands_alone && (is_named ? has_value || has_unit : has_value && has_unit);
}

}  // namespace

Readings read_google_benchmark(std::string_view text) {
  return read_document([&](Readings& readings) {
    const Document document = Document::parse(with_null_for_non_finite(text));
    std::map<std::string, std::vector<std::pair<int, int>>> twins;
    for (const Document& row : document.at("benchmarks")) {
      if (row.value("aggregate_name", "mean") != "mean") continue;
      const std::string name = row.at(row.contains("run_name") ? "run_name" : "name");
      const std::pair place{row.value("family_index", 0),
                            row.value("per_family_instance_index", 0)};
      auto& places = twins[name];
      const auto earlier = std::ranges::find(places, place) - places.begin();
      if (earlier == std::ssize(places)) places.push_back(place);
      add_google_row(readings[twin_name(name, earlier)], row);
    }
  });
}

Readings read_nvbench(std::string_view text) {
  return read_document([&](Readings& readings) {
    const Document document = Document::parse(text);
    std::map<std::string, std::size_t> twins;
    for (const Document& benchmark : document.at("benchmarks")) {
      for (const Document& state : nvbench_list(benchmark, "states")) {
        const std::string name = nvbench_name(benchmark, state);
        add_nvbench_state(readings[twin_name(name, twins[name]++)], state);
      }
    }
  });
}

NamedTimes::NamedTimes()
    : finder_([this](const Document& document, bool stands_alone) {
        add(document, stands_alone, 0);
      }) {}

void NamedTimes::feed(std::string_view text) {
  try {
    if (!unreadable_) read_document([&](Readings& /*none*/) { finder_.feed(text); });
  } catch (const Unreadable& reason) {
    unreadable_ = reason.what();
  }
}

Readings NamedTimes::finish() {
  if (unreadable_) throw Unreadable(*unreadable_);
  return read_document([&](Readings& readings) {
    finder_.finish();
    readings = std::move(readings_);
    for (const std::string& name : timeless_) {
      readings.try_emplace(name, Reading{Reading::Status::skipped, "its row gives no time"});
    }
  });
}

void NamedTimes::note_timeless(const std::string& name) {
  if (timeless_.size() < kMostTimeless) timeless_.insert(name);
}

void NamedTimes::add_row(const Document& row) {
  const std::string name = row.value("name", "");
  if (name.empty()) throw Unreadable("wrote a result that has no name");
  Document others = row;
  for (const char* key : {"name", "value", "unit", "error"}) others.erase(key);
  auto& twins = twins_[name];
  const auto [place, is_new] = twins.try_emplace(others.dump(), twins.size());
  Reading& reading = readings_[twin_name(name, place->second)];
  if (!is_new) reading.remark = "rows that are alike but for their times count as repetitions";
  if (place->second > 0) {
    reading.remark = "rows that share a name are told apart by their order, so name each its own";
  }
  if (const auto error = error_in(row)) {
    give_up_on(reading, Reading::Status::wrong, *error);
    return;
  }
  const Document& value = row.at("value");
  if (value.is_array() && !value.empty()) {
    for (const Document& each : value) add_time(reading, each, row.at("unit"));
  } else {
    add_time(reading, value, row.at("unit"));
  }
}

void NamedTimes::add(const Document& document, bool stands_alone, int depth) {
  if (depth > kDeepestRow || !document.is_structured() || is_log_line(document)) return;
  if (document.is_array()) {
    for (const Document& each : document) add(each, stands_alone, depth + 1);
    return;
  }
  if (is_named_row(document, stands_alone)) {
    add_row(document);
    return;
  }
  if (const auto error = error_in(document);
      error && stands_alone && !document.at("error").contains("latency")) {
    throw Unreadable(*error);
  }
  if (const auto name = document.find("name"); name != document.end() && name->is_string()) {
    note_timeless(*name);
  }
  const auto has_value = [](const Document& measure) { return measure.contains("value"); };
  for (const auto& [name, part] : document.items()) {
    // Bencher's form.
    if (part.contains("latency") && has_value(part.at("latency"))) {
      add_row({{"name", name}, {"value", part.at("latency").at("value")}, {"unit", "ns"}});
    } else {
      if (part.is_object() && std::any_of(part.begin(), part.end(), has_value)) note_timeless(name);
      add(part, false, depth + 1);
    }
  }
}

std::string google_benchmark_filter(const std::vector<std::string>& names) {
  std::set<std::string> patterns;
  for (const std::string& name : names) {
    std::string pattern;
    for (const char letter : name) {
      if (std::string_view(".[\\()*+?{|^$").find(letter) != std::string_view::npos) pattern += '\\';
      pattern += letter;
    }
    patterns.insert(pattern);
    // The harness knows a twin by the first one's name.
    patterns.insert(pattern.substr(0, pattern.rfind(kTwinMark)));
  }
  return fmt::format("^({})$", fmt::join(patterns, "|"));
}

}  // namespace kg::harness
