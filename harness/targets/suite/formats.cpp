#include "harness/targets/suite/formats.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

namespace kg::harness {
namespace {

using Document = nlohmann::json;

/// Tells apart benchmarks that were registered under one name.
constexpr std::string_view kTwinMark = " #";

/// Google Benchmark and Python write these words for numbers that JSON lacks.
std::string with_null_for_non_finite(std::string_view text) {
  std::string clean;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view rest = text.substr(at);
    std::size_t word = 0;
    for (const std::string_view each : {"NaN", "-NaN", "Infinity", "-Infinity"}) {
      if (!in_string && rest.starts_with(each)) word = each.size();
    }
    if (word > 0) {
      clean += "null";
      at += word - 1;
    } else if (in_string && rest.front() == '\\') {
      clean += rest.substr(0, 2);
      ++at;
    } else {
      in_string = rest.front() != '\n' && in_string != (rest.front() == '"');
      clean += rest.front();
    }
  }
  return clean;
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
  if (const auto device = state.find("device");
      device != state.end() && device->is_number() && *device != 0) {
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

void add_named_row(Readings& readings, const Document& row) {
  const std::string name = row.value("name", "");
  if (name.empty()) throw Unreadable("wrote a result that has no name");
  Reading& reading = readings[name];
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

bool is_named_row(const Document& document) {
  return (document.contains("name") && !document.at("name").is_object()) ||
         (document.contains("value") && document.contains("unit"));
}

void add_named_document(Readings& readings, const Document& document) {
  if (document.is_array()) {
    for (const Document& row : document) add_named_row(readings, row);
  } else if (is_named_row(document)) {
    add_named_row(readings, document);
  } else if (const auto error = error_in(document);
             error && !document.at("error").contains("latency")) {
    throw Unreadable(*error);
  } else {
    // Bencher's form. An object with no latency in it is a line of somebody's log.
    for (const auto& [name, measures] : document.items()) {
      if (measures.contains("latency")) {
        add_time(readings[name], measures.at("latency").at("value"), "ns");
      }
    }
  }
}

/// `{"` or `[{"`, with any white space, so that `[INFO]` and Python's dicts are only lines.
bool opens_document(std::string_view text) {
  std::string start;
  for (std::size_t at = 0; at < text.size() && start.size() < 3; ++at) {
    const bool is_blank = std::string_view(" \t\r\n").find(text[at]) != std::string_view::npos;
    if (!is_blank) start += text[at];
  }
  return start.starts_with("{\"") || start == "[{\"" || start == "{" || start == "[" ||
         start == "[{";
}

}  // namespace

Readings read_google_benchmark(std::string_view text) {
  return read_document([&](Readings& readings) {
    const Document document = Document::parse(with_null_for_non_finite(text));
    std::map<std::string, std::vector<std::pair<int, int>>> twins;
    for (const Document& row : document.at("benchmarks")) {
      if (row.value("aggregate_name", "mean") != "mean") continue;
      std::string name = row.at(row.contains("run_name") ? "run_name" : "name");
      const std::pair place{row.value("family_index", 0),
                            row.value("per_family_instance_index", 0)};
      auto& places = twins[name];
      const auto earlier = std::ranges::find(places, place) - places.begin();
      if (earlier == std::ssize(places)) places.push_back(place);
      if (earlier > 0) name += fmt::format("{}{}", kTwinMark, earlier + 1);
      add_google_row(readings[name], row);
    }
  });
}

Readings read_nvbench(std::string_view text) {
  return read_document([&](Readings& readings) {
    const Document document = Document::parse(text);
    for (const Document& benchmark : document.at("benchmarks")) {
      for (const Document& state : nvbench_list(benchmark, "states")) {
        add_nvbench_state(readings[nvbench_name(benchmark, state)], state);
      }
    }
  });
}

Readings read_named_times(std::string_view text) {
  return read_document([&](Readings& readings) {
    constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
    if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
    const std::string clean = with_null_for_non_finite(text);
    std::istringstream stream(clean);
    for (std::string rest_of_line; stream.peek() != EOF;
         std::getline(stream >> std::ws, rest_of_line)) {
      while (opens_document(std::string_view(clean).substr(stream.tellg()))) {
        Document document;
        stream >> document;
        add_named_document(readings, document);
        if ((stream >> std::ws).peek() == ',') stream.ignore();
        if (stream.eof()) return;
      }
    }
  });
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
