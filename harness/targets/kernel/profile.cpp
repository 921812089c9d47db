#include "harness/targets/kernel/profile.hpp"

#include <algorithm>
#include <map>

#include "harness/targets/kernel/op_kinds.hpp"

namespace kg::harness {
namespace {

constexpr double kProfiledNanoseconds = 5e6;
constexpr double kMostCalls = 20;
constexpr double kMostBytes = 64 << 20;
/// An op this short, and this far from both peaks, spends its time on being called.
constexpr double kShortNanoseconds = 25e3;
constexpr double kFarFromPeak = 0.2;

double elements_in(const Shape& shape) {
  double count = shape.empty() ? 0 : 1;
  for (const std::int64_t length : shape) count *= static_cast<double>(length);
  return count;
}

/// The profiler counts FLOPs for a few ops and gives no result's shape, so the rest is estimated.
void count_work(const ProfileEvent& event, std::size_t element_bytes, OpTotals& op) {
  double read = 0;
  double largest = 0;
  for (const Shape& shape : event.shapes) {
    read += elements_in(shape);
    largest = std::max(largest, elements_in(shape));
  }
  double flops = event.flops;
  double written = largest;
  if (op.kind == "attention" && event.shapes.size() > 1 && event.shapes[1].size() > 1) {
    flops = 4 * elements_in(event.shapes[0]) * static_cast<double>(event.shapes[1].end()[-2]);
  } else if (op.kind == "elementwise" || op.kind == "normalization") {
    flops = std::max(flops, largest);
  } else if (op.kind == "reduction") {
    flops = largest;
    written = 0;
  } else if (op.kind == "copy") {
    read = largest;
  } else if (op.kind != "indexing" && flops == 0 && !event.on_device) {
    return;
  }
  op.flops += flops;
  op.bytes += (read + written) * static_cast<double>(element_bytes);
}

/// A compiled graph's name holds its cache key, by which no two sides' profiles would match.
std::string lasting_name(const std::string& name) {
  return name.starts_with("## Call CompiledFxGraph") ? "compiled graph" : name;
}

std::int64_t end_of(const ProfileEvent& event) { return event.start_ns + event.duration_ns; }

/// Thread by thread, with each event ahead of those that it holds.
bool comes_before(const ProfileEvent& left, const ProfileEvent& right) {
  if (!left.on_device && left.thread != right.thread) return left.thread < right.thread;
  if (left.start_ns != right.start_ns) return left.start_ns < right.start_ns;
  if (left.duration_ns != right.duration_ns) return left.duration_ns > right.duration_ns;
  return left.name == kCallEvent && right.name != kCallEvent;
}

}  // namespace

std::vector<OpTotals> sum_events(std::vector<ProfileEvent> events, std::size_t element_bytes) {
  std::vector<ProfileEvent> calls;
  std::ranges::copy_if(events, std::back_inserter(calls), [](const auto& event) {
    return event.name == kCallEvent && !event.on_device;
  });
  // The worker has left out all of a device's work but the calls'.
  const bool on_device = std::ranges::any_of(events, &ProfileEvent::on_device);
  const std::vector<ProfileEvent> spans = on_device ? std::vector<ProfileEvent>{} : calls;
  std::erase_if(events, [&](const ProfileEvent& event) {
    const auto holds = [&](const auto& span) {
      return span.start_ns <= event.start_ns && event.start_ns < end_of(span);
    };
    return event.on_device != on_device || (!spans.empty() && std::ranges::none_of(spans, holds));
  });
  if (!std::ranges::is_sorted(events, comes_before)) std::ranges::sort(events, comes_before);

  std::map<std::string, OpTotals> by_name;
  std::vector<std::pair<const ProfileEvent*, OpTotals*>> open;
  for (const ProfileEvent& event : events) {
    while (!open.empty() && (end_of(*open.back().first) < end_of(event) ||
                             open.back().first->start_ns > event.start_ns || on_device ||
                             open.back().first->thread != event.thread)) {
      open.pop_back();
    }
    const bool marker = event.name == kCallEvent;
    const std::string name = lasting_name(event.name);
    OpTotals& op = by_name[name];
    if (op.calls++ == 0)
      op = {marker ? "" : name, marker ? "python" : kind_of_op(name), on_device && !marker, 1};
    const auto duration = static_cast<double>(event.duration_ns);
    op.self_ns += duration;
    const bool recursive =
        std::ranges::any_of(open, [&](const auto& outer) { return outer.second == &op; });
    if (!recursive) op.total_ns += duration;
    if (!open.empty()) open.back().second->self_ns -= duration;
    count_work(event, element_bytes, op);
    open.emplace_back(&event, &op);
  }

  std::vector<OpTotals> ops;
  for (auto& [name, op] : by_name) {
    op.self_ns = std::max(op.self_ns, 0.0);
    if (op.name.empty()) op.total_ns = op.self_ns;
    for (double* value : {&op.calls, &op.self_ns, &op.total_ns, &op.flops, &op.bytes}) {
      *value /= static_cast<double>(std::max<std::size_t>(calls.size(), 1));
    }
    ops.push_back(op);
  }
  std::ranges::stable_sort(ops, std::greater(), &OpTotals::self_ns);
  return ops;
}

std::string_view likely_bound(const OpTotals& op, const PeakRates& peaks) {
  const bool is_short = op.total_ns < kShortNanoseconds * op.calls;
  if (op.kind == "view" || op.kind == "allocation" || op.kind == "python") return "overhead";
  if (op.bytes == 0) return is_short ? "overhead" : "";
  const double computing = op.flops / peaks.flops_per_second * 1e9;
  const double moving = op.bytes / peaks.bytes_per_second * 1e9;
  // An op that only calls others has the whole of their time in its total, and little of its own.
  if (op.self_ns < kFarFromPeak * op.total_ns) return "overhead";
  if (is_short && std::max(computing, moving) < kFarFromPeak * op.self_ns) return "overhead";
  return computing > moving ? "compute" : "memory";
}

KernelProfile profile_kernel(Runner& runner, const std::function<Inputs()>& fresh_inputs,
                             Runtime runtime, const Known& known,
                             const std::filesystem::path& trace, Runner* profiler) {
  const auto time_one = [&] { return runner.call(fresh_inputs(), runtime, {.discard = true}).ns; };
  runner.restart();
  time_one();
  std::vector<double> ns{known.call_ns ? *known.call_ns : time_one()};
  std::vector<Inputs> calls{fresh_inputs()};
  const double fitting = kMostBytes / static_cast<double>(calls.front().bytes() + 1);
  while (static_cast<double>(calls.size()) <
         std::min({kProfiledNanoseconds / ns.back(), fitting, kMostCalls})) {
    ns.push_back(time_one());
    calls.push_back(fresh_inputs());
  }
  std::ranges::sort(ns);

  const DType dtype = calls.front().dtype;
  KernelProfile profile{.call_ns = known.call_ns.value_or(ns[(ns.size() - 1) / 2])};
  profile.peaks =
      known.peaks ? *known.peaks
                  : runner.with_worker([&](Worker& worker) { return worker.peak_rates(dtype); });
  if (profiler != nullptr) {
    runner.retire();
    profiler->call(fresh_inputs(), runtime, {.discard = true});
  }
  (profiler != nullptr ? *profiler : runner).with_worker([&](Worker& worker) {
    profile.ops = sum_events(worker.profile(calls, trace), bytes_of(dtype));
  });
  runner.retire();
  return profile;
}

}  // namespace kg::harness
