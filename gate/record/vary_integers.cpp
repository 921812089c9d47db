#include "gate/record/vary_integers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>

#include "gate/config/data_files.hpp"
#include "gate/record/spelling.hpp"
#include "harness/model/random.hpp"

namespace kg::record {
namespace {

using Others = std::vector<std::pair<std::string, std::vector<Seen>>>;
/// Its items along the last axis: labels, or the two ends of each edge.
using Columns = std::vector<Lengths>;

constexpr std::size_t kMostVariedTensors = 3;
constexpr int kDrawsOfIntegers = 3;
constexpr const char* kHalved = "half";

bool is_varied(const Seen& value) {
  const SeenTensor& tensor = value.tensor;
  return !tensor.data.empty() && tensor.dtype != "bool" && !tensor.shape.empty() &&
         elements_in({value}) <= kMostVariedIntegers && elements_in({value}) > 1;
}

Columns columns_of(const SeenTensor& tensor) {
  Columns columns(tensor.shape.back());
  for (std::size_t at = 0; const std::int64_t value : config::parse_data(tensor.data, "").values)
    columns[at++ % columns.size()].push_back(value);
  return columns;
}

void store_columns(SeenTensor& tensor, const Columns& columns) {
  Lengths values;
  for (std::size_t row = 0; row < columns.front().size(); ++row) {
    for (const Lengths& column : columns) values.push_back(column[row]);
  }
  store_values(tensor, values);
}

/// Offsets rise from 0 to some length of the call's, so their ends are no choice. Labels may too,
/// but there is one of those for each row.
bool are_offsets(const Columns& columns, const std::vector<Seen>& arguments) {
  const auto ends_there = [&](const Seen& value) {
    return std::ranges::count(value.tensor.shape, columns.back().front()) > 0;
  };
  const auto has_a_row_each = [&](const Seen& value) {
    const Lengths& shape = value.tensor.shape;
    return value.tensor.data.empty() && !shape.empty() && shape.front() == std::ssize(columns);
  };
  return columns.front() == Lengths{0} && std::ranges::is_sorted(columns) &&
         any_seen(arguments, ends_there) && !any_seen(arguments, has_a_row_each);
}

/// Negative values are marks, such as an ignore index, and stay where they are.
Columns redrawn(const Columns& seen, std::size_t count, harness::Random& random) {
  Lengths pool;
  for (const Lengths& column : seen) {
    std::ranges::copy_if(column, std::back_inserter(pool), [](auto value) { return value >= 0; });
  }
  Columns made;
  for (std::size_t at = 0; at < count; ++at) {
    for (std::int64_t& value : made.emplace_back(seen[at % seen.size()])) {
      if (value >= 0) value = pool[random.below(pool.size())];
    }
  }
  if (std::ranges::is_sorted(seen)) std::ranges::sort(made);
  return made;
}

void make_empty(Seen& value) {
  const nlohmann::json spelt{{"$tensor", nlohmann::json::array()},
                             {"dtype", value.tensor.dtype},
                             {"shape", value.tensor.shape}};
  value.kind = Seen::Kind::literal;
  value.text = spelt.dump();
  value.tensor = {.dtype = value.tensor.dtype};
}

using Picks = std::vector<std::size_t>;

Columns picked(const Columns& columns, const Picks& picks) {
  Columns made;
  for (const std::size_t pick : picks) made.push_back(columns[pick]);
  return made;
}

/// Along the last axis of stored values, and the first of drawn ones.
void give_columns(Seen& value, const Columns& columns) {
  SeenTensor& tensor = value.tensor;
  (tensor.data.empty() ? tensor.shape.front() : tensor.shape.back()) = std::ssize(columns);
  tensor.exact.clear();
  if (columns.empty()) {
    make_empty(value);
  } else if (tensor.data.empty()) {
    restride(tensor);
  } else {
    store_columns(tensor, columns);
  }
}

/// Each tensor of that length gets the items at these places. False where something else may
/// depend on their number.
bool resize(std::vector<Seen>& arguments, const Seen& own, const Picks& picks) {
  const std::int64_t length = own.tensor.shape.back();
  const std::int64_t wanted = std::ssize(picks);
  bool fits = true;
  for_each_seen(arguments, [&](Seen& value) {
    const SeenTensor& tensor = value.tensor;
    if (wanted == length || &value == &own) return;
    const bool is_stored = !tensor.data.empty();
    if (std::ranges::count(tensor.shape, length) == 0) {
      const double greatest = is_stored ? tensor.values.value_or(Interval{}).greatest : -1;
      const bool loses_rows =
          greatest >= static_cast<double>(wanted) && greatest < static_cast<double>(length);
      fits = fits && value.text != std::to_string(length) && !loses_rows;
    } else if ((is_stored ? tensor.shape.back() : tensor.shape.front()) == length) {
      give_columns(value, is_stored ? picked(columns_of(tensor), picks) : Columns(picks.size()));
    } else {
      fits = false;
    }
  });
  return fits;
}

void add_others(const std::vector<Seen>& arguments, std::size_t place, const Seen& value,
                Others& made) {
  const Columns seen = columns_of(value.tensor);
  const auto add = [&](const std::string& step, const Picks& picks,
                       std::optional<Columns> drawn = {}) {
    const Columns columns = drawn ? *drawn : picked(seen, picks);
    std::vector<Seen> others = arguments;
    Seen* own = nullptr;
    std::size_t at = 0;
    for_each_seen(others, [&](Seen& each) { own = at++ == place ? &each : own; });
    if (columns == seen || !resize(others, *own, picks)) return;
    give_columns(*own, columns);
    made.emplace_back(fmt::format("{} {}", place, step), std::move(others));
  };
  const auto spread = [&](std::size_t count) {
    Picks picks(count);
    for (std::size_t at = 0; at < count; ++at) picks[at] = at * seen.size() / count;
    return picks;
  };
  Picks firsts;
  std::set<Lengths> met;
  std::ranges::copy_if(spread(seen.size()), std::back_inserter(firsts),
                       [&](std::size_t at) { return met.insert(seen[at]).second; });
  // A permutation or a set of rows may have to stay one.
  const bool has_repeats = firsts.size() < seen.size() || seen.front().size() > 1;
  const bool has_ends = are_offsets(seen, arguments);
  harness::Random random(place);
  for (int draw = 1; draw <= kDrawsOfIntegers && (has_repeats || has_ends); ++draw) {
    Columns columns = redrawn(seen, seen.size() * (has_ends ? 1 : draw), random);
    if (has_ends) std::tie(columns.front(), columns.back()) = std::pair{seen.front(), seen.back()};
    add(fmt::format("draw {}", draw), spread(columns.size()), columns);
  }
  if (has_ends) return;
  if (has_repeats) add("all alike", spread(seen.size()), Columns(seen.size(), seen.front()));
  add("each once", firsts);
  add(kHalved, spread((seen.size() + 1) / 2));
  add("one", {0});
  add("none", {});
}

}  // namespace

Others with_other_integers(const std::vector<Seen>& arguments) {
  Others made;
  std::size_t place = 0;
  std::size_t varied = 0;
  for_each_seen(arguments, [&](const Seen& value) {
    if (is_varied(value) && varied++ < kMostVariedTensors)
      add_others(arguments, place, value, made);
    ++place;
  });
  return made;
}

std::optional<std::vector<Seen>> with_half_the_integers(const std::vector<Seen>& arguments) {
  for (auto& [step, others] : with_other_integers(arguments)) {
    if (step.ends_with(kHalved)) return std::move(others);
  }
  return std::nullopt;
}

void store_values(SeenTensor& tensor, const Lengths& values) {
  const auto [least, greatest] = std::ranges::minmax(values);
  tensor.values = {static_cast<double>(least), static_cast<double>(greatest)};
  tensor.data = data_of(values, tensor.shape);
  restride(tensor);
}

}  // namespace kg::record
