#include "gate/record/spelling.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <yaml-cpp/emitter.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>
#include <utility>

#include "gate/support/text.hpp"

namespace kg::record {
namespace {

constexpr int kFewestDigits = 3;
constexpr int kMostDigits = 15;
constexpr double kAlikeScale = 4;

/// Towards `direction`, which is 1 or -1.
double rounded(double value, int digits, double direction) {
  const auto nearest = [&](double near) {
    return std::strtod(fmt::format("{:.{}g}", near, digits).c_str(), nullptr);
  };
  const double near = nearest(value);
  if ((near - value) * direction >= 0) return near;
  return nearest(near +
                 direction * std::pow(10, std::floor(std::log10(std::abs(value))) + 1 - digits));
}

/// Whether it is dense, with its axes in this order in memory, outermost first.
bool lies_in_order(const SeenTensor& tensor, const std::vector<std::size_t>& order) {
  std::int64_t stride = 1;
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    if (tensor.shape[*axis] > 1 && tensor.strides[*axis] != stride) return false;
    stride *= tensor.shape[*axis];
  }
  return true;
}

std::string times(const std::string& one, const std::string& two) {
  if (one == "1" || two == "1") return one == "1" ? two : one;
  const auto factor = [](const std::string& text) {
    return text.find('+') == std::string::npos ? text : "(" + text + ")";
  };
  return factor(one) + " * " + factor(two);
}

/// Each stride follows the lengths inside it, so that the layout holds at other sizes.
std::string strides_of(const SeenTensor& tensor, const std::vector<std::string>& shape) {
  std::vector<std::size_t> order(shape.size());
  std::iota(order.rbegin(), order.rend(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t axis) { return tensor.strides[axis]; });
  std::vector<std::string> strides(shape.size());
  std::int64_t extent = 1;
  std::string spelt = "1";
  for (const std::size_t axis : order) {
    const std::int64_t stride = tensor.shape[axis] > 1 ? tensor.strides[axis] : extent;
    if (stride < extent) return "";
    strides[axis] = stride % extent == 0 ? times(std::to_string(stride / extent), spelt)
                                         : fmt::format("{} + {}", spelt, stride - extent);
    extent = stride * tensor.shape[axis];
    spelt = times(strides[axis], shape[axis]);
  }
  return fmt::format("[{}]", fmt::join(strides, ", "));
}

}  // namespace

std::string quoted_scalar(const std::string& text) {
  YAML::Emitter out;
  out << YAML::EscapeNonAscii << YAML::DoubleQuoted << text;
  return out.c_str();
}

std::string scalar(const std::string& text) {
  const bool is_plain = std::ranges::all_of(text, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '.' || c == '/' || c == ':' || c == '$';
  });
  return is_plain && lowered(text) != "null" ? text : quoted_scalar(text);
}

std::string real_scalar(const std::string& text) {
  if (text == "inf" || text == "nan") return "." + text;
  return text == "-inf" ? "-.inf" : text;
}

std::string float_range(Interval values) {
  auto [least, greatest] = values;
  // Narrower, and the coarser dtypes would have one value in it.
  if (greatest - least <= 1e-6 * std::abs(greatest)) {
    if (greatest == 0) return "[0, 1]";
    (greatest > 0 ? least : greatest) /= 2;
  }
  for (int digits = kFewestDigits;; ++digits) {
    const double low = rounded(least, digits, 1);
    const double high = rounded(greatest, digits, -1);
    if (high - low >= 0.9 * (greatest - least) || digits == kMostDigits) {
      return fmt::format("[{}, {}]", low + 0.0, high + 0.0);
    }
  }
}

Interval with_natural_bounds(const SeenTensor& tensor) {
  // Fewer normal values often lie within [-1, 1] by chance.
  constexpr double kTellingCount = 16;
  auto [least, greatest] = tensor.values.value_or(Interval{});
  if (least == greatest) return {least, greatest};
  const double count =
      std::accumulate(tensor.shape.begin(), tensor.shape.end(), 1.0, std::multiplies{});
  const double near = (greatest - least) * std::min(1.0, 8 / count);
  const bool is_signed = least < 0 && greatest > 0;
  if (least >= -1 && greatest <= 1 && (!is_signed || count >= kTellingCount)) {
    if (greatest > 0 && greatest + near >= 1) greatest = 1;
    if (least < 0 && least - near <= -1) least = -1;
  }
  if (least > 0 && least <= near) least = 0;
  if (greatest < 0 && -greatest <= near) greatest = 0;
  return {least, greatest};
}

std::string data_of(const Lengths& values, const Lengths& shape) {
  std::vector<nlohmann::json> items(values.begin(), values.end());
  for (auto size = shape.rbegin(); size != shape.rend(); ++size) {
    std::vector<nlohmann::json> rows;
    for (auto first = items.begin(); first != items.end(); first += *size) {
      rows.emplace_back(nlohmann::json::array_t(first, first + *size));
    }
    items = std::move(rows);
  }
  return items.front().dump();
}

void restride(SeenTensor& tensor) {
  std::vector<std::size_t> order(tensor.shape.size());
  std::iota(order.rbegin(), order.rend(), 0);
  if (std::ranges::count(tensor.strides, 0) == 0) {
    std::ranges::stable_sort(order, {}, [&](std::size_t axis) { return tensor.strides[axis]; });
  }
  for (std::int64_t stride = 1; const std::size_t axis : order) {
    tensor.strides[axis] = std::exchange(stride, stride * tensor.shape[axis]);
  }
}

// NOLINTNEXTLINE(misc-no-recursion): the observer describes only a few levels.
void mark_objects(std::vector<Seen>& values) {
  for (Seen& value : values) {
    mark_objects(value.items);
    const bool is_tuple = value.kind == Seen::Kind::list && value.text == "tuple";
    if (!is_tuple && value.symbol.empty()) continue;
    Seen in_order{.kind = Seen::Kind::list, .key = is_tuple ? "$tuple" : "$args"};
    std::vector<Seen> items;
    if (!is_tuple) {
      items.push_back({Seen::Kind::text, value.kind == Seen::Kind::named ? "$get" : "$new",
                       std::exchange(value.symbol, "")});
    }
    // What comes before `*args` cannot go by name.
    const auto last = std::ranges::find(value.items.rbegin(), value.items.rend(),
                                        Seen::Passed::by_position, &Seen::passed);
    for (auto item = value.items.begin(); item != value.items.end(); ++item) {
      const bool is_placed = is_tuple || item < last.base();
      if (is_placed) item->key.clear();
      (is_placed ? in_order.items : items).push_back(std::move(*item));
    }
    if (is_tuple || !in_order.items.empty()) items.push_back(std::move(in_order));
    value.kind = Seen::Kind::map;
    value.items = std::move(items);
  }
}

void mark_init(std::vector<Seen>& init) {
  std::vector<Seen> whole{{.kind = Seen::Kind::object, .items = std::move(init), .symbol = "any"}};
  mark_objects(whole);
  init.assign(whole.front().items.begin() + 1, whole.front().items.end());
}

bool are_alike(Interval one, Interval two) {
  const auto size = [](Interval each) { return std::max(-each.least, each.greatest); };
  const auto traits = [&](Interval each) {
    return std::array{each.least < 0, each.greatest > 0, size(each) <= 1};
  };
  return traits(one) == traits(two) && size(one) <= kAlikeScale * size(two) &&
         size(two) <= kAlikeScale * size(one);
}

std::pair<std::string, std::string> layout_of(const SeenTensor& tensor,
                                              const std::vector<std::string>& shape) {
  std::vector<std::size_t> order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  if (lies_in_order(tensor, order)) return {};
  if (order.size() >= 2) {
    std::vector<std::size_t> swapped = order;
    std::swap(swapped.end()[-2], swapped.back());
    if (lies_in_order(tensor, swapped)) return {"layout", "transposed"};
    std::rotate(order.begin() + 1, order.begin() + 2, order.end());
    if (order.size() >= 4 && lies_in_order(tensor, order)) return {"layout", "channels_last"};
  }
  std::string strides = strides_of(tensor, shape);
  return {strides.empty() ? "" : "strides", std::move(strides)};
}

}  // namespace kg::record
