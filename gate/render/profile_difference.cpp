#include "gate/render/profile_difference.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "gate/render/wording.hpp"
#include "gate/support/format.hpp"

namespace kg::render {
namespace {

/// A profile is a few calls in one process: smaller moves are its noise.
constexpr double kSmallestMove = 0.02;
constexpr double kSmallestOwnMove = 0.2;

double moved_ns(const report::Cell& cell) {
  return cell.timing ? std::abs(cell.timing->head_ns - cell.timing->base_ns) : 0;
}

/// Whether it moved by more than two processes differ, or by most of what the timing confirmed.
bool stands_clear(const OpChange& op, const report::Cell& cell) {
  if (!cell.timing) return true;
  const double move_ns = (op.head_ms - op.base_ms) * 1e6;
  const double noise = std::max(kSmallestOwnMove, 3 * cell.timing->pair_noise);
  return std::abs(move_ns) > noise * std::min(op.base_ms, op.head_ms) * 1e6 ||
         move_ns / (cell.timing->head_ns - cell.timing->base_ns) > 0.5;
}

double finite_or_zero(double value) { return std::isfinite(value) ? value : 0; }

}  // namespace

std::vector<OpChange> profile_difference(const report::Cell& cell, std::size_t limit) {
  if (!cell.base_profile || !cell.head_profile) return {};
  std::map<std::string, OpChange> by_name;
  const auto add = [&](const report::Profile& profile, auto calls, auto ms) {
    double total_ms = 0;
    for (const report::Op& op : profile.ops) {
      if (op.name != report::kPythonRow) by_name[op.name].*calls += finite_or_zero(op.calls);
      by_name[op.name].*ms += finite_or_zero(op.self_ms);
      total_ms += finite_or_zero(op.self_ms);
    }
    return total_ms;
  };
  const double base_ms = add(*cell.base_profile, &OpChange::base_calls, &OpChange::base_ms);
  const double head_ms = add(*cell.head_profile, &OpChange::head_calls, &OpChange::head_ms);

  std::vector<OpChange> changes;
  for (auto& [name, op] : by_name) {
    const bool moved =
        std::abs(op.head_ms - op.base_ms) > kSmallestMove * std::max(base_ms, head_ms) &&
        stands_clear(op, cell);
    if (!moved && op.base_calls == op.head_calls) continue;
    op.name = name;
    const bool grew = moved ? op.head_ms > op.base_ms : op.head_calls > op.base_calls;
    op.change = grew ? "grew" : "shrank";
    if (op.base_calls == 0 && op.base_ms == 0) op.change = "appeared";
    if (op.head_calls == 0 && op.head_ms == 0) op.change = "went";
    changes.push_back(op);
  }
  std::ranges::stable_sort(changes, std::greater{},
                           [](const OpChange& op) { return std::abs(op.head_ms - op.base_ms); });
  changes.resize(std::min(changes.size(), limit));
  return changes;
}

std::string op_usage(double calls, double self_ms) {
  if (calls <= 0) return duration(self_ms * 1e6);
  return fmt::format("{:g} {}, {}", std::round(calls * 10) / 10, calls == 1 ? "call" : "calls",
                     duration(self_ms * 1e6));
}

std::vector<const report::Cell*> cells_to_explain(const std::vector<const report::Cell*>& cells) {
  std::vector<const report::Cell*> chosen;
  std::map<std::tuple<std::string, std::string, report::Speed>, std::size_t> places;
  for (const report::Cell* cell : cells) {
    if (!is_changed(*cell) || !cell->base_profile || !cell->head_profile) continue;
    const auto [place, is_first] =
        places.try_emplace({cell->kernel, cell->runtime, cell->verdict}, chosen.size());
    if (is_first) chosen.push_back(cell);
    const report::Cell*& rival = chosen[place->second];
    if (moved_ns(*cell) > moved_ns(*rival)) rival = cell;
  }
  return chosen;
}

}  // namespace kg::render
