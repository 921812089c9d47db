#include "gate/render/profile.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "gate/render/screen.hpp"
#include "gate/support/format.hpp"

namespace kg::render {
namespace {

using report::Op;

std::string what_if(double share, double factor) {
  const double speedup = amdahl(share, factor);
  return speedup < 1000 ? ratio(speedup) : ">999x";
}

std::string remedy_for(const Op& op) {
  if (op.name == report::kPythonRow) return "so try fewer, larger ops or torch.compile";
  if (op.bound == "overhead") return "and it looks bound by launch overhead, so batch its calls";
  if (op.bound == "memory") return "and it looks bound by memory, so fuse it or move fewer bytes";
  if (op.bound == "compute")
    return "and it looks bound by compute, so do less or cheaper arithmetic";
  return "";
}

Spans row_of(const Op& op, Ink ink) {
  return {{clipped(plain_text(op.name), 56) + (op.on_device ? " (device)" : ""), ink},
          {fmt::format("{:.1f}%", 100 * op.share), ink},
          {duration(op.self_ms * 1e6)},
          {duration(op.total_ms * 1e6)},
          {op.calls > 0 && op.name != report::kPythonRow
               ? fmt::format("{:g}", std::round(op.calls * 10) / 10)
               : "-"},
          {op.kind},
          {op.bound.empty() ? "-" : op.bound},
          {what_if(op.share, 2)},
          {what_if(op.share, 5)},
          {what_if(op.share, HUGE_VAL)}};
}

void show_profile(Screen& screen, const report::Profile& profile, std::size_t top) {
  screen.gap();
  screen.line(0, {{profile.kernel, Ink::bold},
                  {fmt::format("{}: {} a call", profile.cell, duration(profile.call_ms * 1e6))}});
  std::vector<Spans> rows{headings(
      {"op", "share", "self", "total", "calls", "kind", "bound", "if 2x", "if 5x", "if free"})};
  Op rest;
  for (const Op& op : profile.ops) {
    if (rows.size() <= top) {
      rows.push_back(row_of(op, rows.size() == 1 ? Ink::bold : Ink::plain));
    } else {
      rest.share += op.share;
      rest.self_ms += op.self_ms;
      rest.calls += op.calls;
    }
  }
  if (profile.ops.size() > top) {
    rest.name = fmt::format("({})", counted(profile.ops.size() - top, "more op"));
    rows.push_back(row_of(rest, Ink::dim));
  }
  screen.table(2, "lrrrrllrrr", rows);
  screen.gap();
  screen.line(2, {{biggest_lever(profile)}});
}

}  // namespace

double amdahl(double share, double factor) {
  const double part = std::clamp(share, 0.0, 1.0);
  const double time_left = 1 - part + part / factor;
  return time_left > 0 ? 1 / time_left : HUGE_VAL;
}

std::string biggest_lever(const report::Profile& profile) {
  if (profile.ops.empty()) return "The profiler saw no ops.";
  const Op& op = *std::ranges::max_element(profile.ops, {}, &Op::share);
  const std::string name = op.name == report::kPythonRow ? "the Python between ops" : op.name;
  return fmt::format("Biggest lever: {} takes {} of the call; 5x faster, it gives {} end to end{}.",
                     name, percent(op.share), what_if(op.share, 5),
                     remedy_for(op).empty() ? "" : ", " + remedy_for(op));
}

std::string profile_text(const std::vector<report::Profile>& profiles, std::size_t top,
                         bool colour) {
  Screen screen(colour);
  std::vector<std::string> peaks;
  for (const report::Profile& profile : profiles) {
    show_profile(screen, profile, top);
    if (profile.peaks.flops_per_second <= 0) continue;
    const std::string peak =
        fmt::format("{} GFLOP/s and {} GB/s", significant(profile.peaks.flops_per_second / 1e9),
                    significant(profile.peaks.bytes_per_second / 1e9));
    if (std::ranges::find(peaks, peak) == peaks.end()) peaks.push_back(peak);
  }
  screen.gap();
  screen.line(
      0, {{"\"if 5x\" is the whole call's speedup if that op alone ran 5x as fast.", Ink::dim}});
  if (!peaks.empty()) {
    screen.line(0, {{"Bounds are judged against this machine's measured peaks:", Ink::dim},
                    {joined(peaks, "; ") + ".", Ink::dim}});
  }
  return screen.text();
}

}  // namespace kg::render
