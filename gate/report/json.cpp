#include "gate/report/json.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "gate/report/fields.hpp"
#include "gate/report/names.hpp"
#include "gate/report/queries.hpp"
#include "gate/support/errors.hpp"
#include "gate/support/files.hpp"
#include "gate/support/secrets.hpp"

namespace kg::report {
namespace {

constexpr int kMaxDepth = 32;

template <typename T>
constexpr bool kIsOptional = false;
template <typename T>
constexpr bool kIsOptional<std::optional<T>> = true;
template <typename T>
constexpr bool kIsList = false;
template <typename T>
constexpr bool kIsList<std::vector<T>> = true;

/// Gathers the fields of one JSON object, in the order given.
struct Writer {
  nlohmann::ordered_json object = nlohmann::ordered_json::object();

  template <typename T>
  void operator()(const char* name, const T& value) {
    object[name] = json_of(value);
  }
  template <typename T>
  void required(const char* name, const T& value) {
    (*this)(name, value);
  }
  void timing(const Cell& cell) {
    const bool timed = cell.timing && cell.verdict != Speed::untimed;
    const auto if_timed = [&](const char* name, const auto& value) {
      object[name] = timed ? json_of(value) : nullptr;
    };
    const Timing none;
    const Timing& timing = cell.timing ? *cell.timing : none;
    if_timed("speedup", timing.speedup);
    if_timed("speedup_interval", std::vector{timing.speedup_low, timing.speedup_high});
    if_timed("p_faster", timing.p_faster);
    if_timed("p_slower", timing.p_slower);
    if_timed("timing", timing);
  }

  template <typename T>
  static nlohmann::ordered_json json_of(const T& value) {
    if constexpr (kIsOptional<T>) {
      return value ? json_of(*value) : nullptr;
    } else if constexpr (Named<T>) {
      return name_of(value);
    } else if constexpr (std::is_arithmetic_v<T> || Is<T, std::string>) {
      return value;
    } else if constexpr (kIsList<T>) {
      auto list = nlohmann::ordered_json::array();
      for (const auto& item : value) list.push_back(json_of(item));
      return list;
    } else {
      Writer field;
      fields(field, value);
      return std::move(field.object);
    }
  }

  static std::string document(const auto& write_fields) {
    Writer field;
    field("format_version", kFormatVersion);
    write_fields(field);
    return inert_json(field.object.dump(2, ' ', false, nlohmann::json::error_handler_t::replace)) +
           '\n';
  }
};

/// Reads the fields of one JSON object.
class Reader {
 public:
  Reader(const nlohmann::json& object, std::string path)
      : object_(&object), path_(std::move(path)) {
    expect(object.is_object(), path_.empty() ? "the top level" : path_, "an object");
  }

  template <typename T>
  void operator()(const char* name, T& value) const {
    const auto found = object_->find(name);
    if (found != object_->end()) read(*found, path_to(name), value);
  }
  template <typename T>
  void required(const char* name, T& value) const {
    if (!object_->contains(name)) throw UsageError(path_to(name) + " is missing");
    (*this)(name, value);
  }
  void timing(Cell& cell) const {
    if (cell.verdict == Speed::untimed) return;
    Timing timing;
    std::vector<double> interval;
    (*this)("timing", timing);
    required("speedup", timing.speedup);
    required("speedup_interval", interval);
    required("p_faster", timing.p_faster);
    required("p_slower", timing.p_slower);
    expect(timing.speedup > 0, path_to("speedup"), "a number above zero");
    // An upper end without bound is written as null.
    if (interval.size() == 2 && std::isnan(interval[1])) interval[1] = HUGE_VAL;
    expect(interval.size() == 2 && interval[0] >= 0 && interval[0] <= interval[1],
           path_to("speedup_interval"), "[low, high]");
    timing.speedup_low = interval[0];
    timing.speedup_high = interval[1];
    cell.timing = std::move(timing);
  }

 private:
  static void expect(bool holds, const std::string& path, std::string_view wanted) {
    if (!holds) throw UsageError(fmt::format("{} must be {}", path, wanted));
  }
  [[nodiscard]] std::string path_to(const char* name) const {
    return path_.empty() ? name : path_ + '.' + name;
  }

  template <typename T>
  static void read(const nlohmann::json& json, const std::string& path, T& value) {
    if constexpr (kIsOptional<T>) {
      if (json.is_null()) return;
      typename T::value_type held{};
      read(json, path, held);
      value = std::move(held);
    } else if constexpr (Named<T>) {
      std::string word;
      read(json, path, word);
      const auto names = names_of(value);
      const auto found = std::ranges::find(names, word);
      expect(found != names.end(), path, fmt::format("a word such as \"{}\"", names.front()));
      value = static_cast<T>(found - names.begin());
    } else if constexpr (Is<T, std::string>) {
      expect(json.is_string() || json.is_null(), path, "a string");
      value = json.is_null() ? "" : json.get<std::string>();
    } else if constexpr (Is<T, bool>) {
      expect(json.is_boolean(), path, "true or false");
      value = json.get<bool>();
    } else if constexpr (Is<T, double>) {
      expect(json.is_number() || json.is_null(), path, "a number");
      value = json.is_null() ? std::numeric_limits<double>::quiet_NaN() : json.get<double>();
    } else if constexpr (std::is_integral_v<T>) {
      constexpr auto kMost = static_cast<std::uint64_t>(std::numeric_limits<T>::max());
      expect(json.is_number_unsigned() && json.get<std::uint64_t>() <= kMost, path,
             "a whole number, neither negative nor huge");
      value = json.get<T>();
    } else if constexpr (kIsList<T>) {
      expect(json.is_array(), path, "a list");
      std::string item_path = path + "[]";
      for (const auto& item : json) {
        // Samples are too many to name one by one.
        if (!item.is_number()) item_path = fmt::format("{}[{}]", path, value.size());
        read(item, item_path, value.emplace_back());
      }
    } else {
      const Reader reader(json, path);
      fields(reader, value);
    }
  }

  const nlohmann::json* object_;
  std::string path_;
};

/// Before parsing, since each bracket would cost the parser an allocation. The parser's own
/// callback could count too, but with one it takes quadratic time over a long list of objects.
void refuse_deep_nesting(std::string_view text) {
  int depth = 0;
  bool quoted = false;
  bool escaped = false;
  for (const char c : text) {
    if (quoted) {
      quoted = escaped || c != '"';
      escaped = !escaped && c == '\\';
    } else if (c == '"') {
      quoted = true;
    } else if (c == ']' || c == '}') {
      --depth;
    } else if ((c == '[' || c == '{') && ++depth > kMaxDepth) {
      throw UsageError(fmt::format("it is nested more than {} levels deep", kMaxDepth));
    }
  }
}

nlohmann::json parse_document(std::string_view text) {
  if (text.size() > kMaxReportBytes) {
    throw UsageError(fmt::format("it is larger than {} MiB", kMaxReportBytes >> 20));
  }
  refuse_deep_nesting(text);
  nlohmann::json json;
  try {
    json = nlohmann::json::parse(text);
  } catch (const nlohmann::json::parse_error& error) {
    throw UsageError(error.byte > text.size() ? "the JSON is empty or cut short"
                                              : fmt::format("bad JSON at byte {}", error.byte));
  } catch (const nlohmann::json::out_of_range&) {
    throw UsageError("it holds a number that is too large");
  }
  int version = 0;
  Reader(json, "").required("format_version", version);
  if (version != kFormatVersion) {
    throw UsageError(fmt::format(
        "it has format_version {}, and this kernelgate reads {}; use the version that wrote it",
        version, kFormatVersion));
  }
  return json;
}

}  // namespace

std::string to_json(const Report& report) {
  return Writer::document([&](Writer& field) {
    field("verdict", verdict_of(report));
    field("needs_gpu", needs_gpu(report));
    fields(field, report);
  });
}

std::string to_json(const std::vector<Profile>& profiles) {
  return Writer::document([&](Writer& field) { field("profiles", profiles); });
}

Report from_json(std::string_view text) {
  const nlohmann::json json = parse_document(text);
  const Reader field(json, "");
  Verdict stated = Verdict::error;
  field.required("verdict", stated);
  Report report;
  fields(field, report);
  if (stated != verdict_of(report)) {
    throw UsageError(fmt::format(R"(verdict is "{}", but its failures and errors make it "{}")",
                                 name_of(stated), name_of(verdict_of(report))));
  }
  return report;
}

std::vector<Profile> profiles_from_json(std::string_view text) {
  const nlohmann::json json = parse_document(text);
  std::vector<Profile> profiles;
  Reader(json, "").required("profiles", profiles);
  return profiles;
}

Report load(const std::filesystem::path& path) {
  const std::string text = read_file(path, kMaxReportBytes);
  try {
    return from_json(text);
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("{} is not a report from `kernelgate check --json`: {}",
                                 path.string(), error.what()));
  }
}

}  // namespace kg::report
