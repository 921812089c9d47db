#include "harness/tensors/compare.hpp"

#include <cmath>
#include <cstring>
#include <limits>

#include "harness/tensors/chunks.hpp"
#include "harness/tensors/generate.hpp"
#include "harness/tensors/summary.hpp"

namespace kg::harness {
namespace {

/// Fewer elements than this give no steady scale of their own.
constexpr std::int64_t kSmallestItem = 32;
/// The worst of many rounding errors lies about this many times their RMS out.
constexpr double kWorstOverRms = 5;

/// Below the smallest normal number, flushing to zero is as honest as rounding.
double underflow_of(DType dtype) {
  if (dtype == DType::float16) return 0x1p-22;
  if (bytes_of(dtype) == 1) return 0x1p-9;
  return dtype == DType::float64 ? std::numeric_limits<double>::min() : 0x1p-126;
}

Shape position_of(std::int64_t index, const Shape& shape) {
  Shape position(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    position[axis] = index % shape[axis];
    index /= shape[axis];
  }
  return position;
}

bool same(double left, double right) {
  return left == right || (std::isnan(left) && std::isnan(right));
}

/// Euclidean norms that neither overflow nor underflow.
struct Squares {
  long double sum = 0;
  void add(double value) { sum += static_cast<long double>(value) * value; }
  [[nodiscard]] double rms(std::int64_t count) const {
    return static_cast<double>(std::sqrt(sum / std::max<std::int64_t>(count, 1)));
  }
};

class Comparer {
 public:
  Comparer(const Tensor& actual, const Tensor& expected, const Bounds& bounds)
      : actual_(as_real(actual)),
        expected_(as_real(expected)),
        bounds_(bounds),
        floor_(std::max(bounds.floor, underflow_of(actual_.dtype))) {}

  Comparison run() {
    const std::int64_t size = actual_.size();
    if (actual_.dtype == expected_.dtype && identical(actual_, expected_)) return result_;
    if (!is_floating(actual_.dtype)) {
      compare_integers();
      return result_;
    }
    const bool batched = !actual_.shape.empty() && actual_.shape[0] == bounds_.batch &&
                         size >= kSmallestItem * bounds_.batch && size > 0;
    const std::int64_t item = batched ? size / bounds_.batch : size;
    for (std::int64_t begin = 0; begin < size; begin += item) {
      if (!plainly_close(begin, begin + item)) examine(begin, begin + item);
    }
    const double scale = all_expected_.rms(1);
    result_.slack_share = all_slack_.sum > 0 ? all_slack_.rms(1) / scale : 0;
    return result_;
  }

 private:
  /// Calls `visit(index, actual, expected, slack)` for each element.
  template <typename Visit>
  void walk(std::int64_t begin, std::int64_t end, Visit visit) const {
    Chunk<double> actual;
    Chunk<double> expected;
    Chunk<double> slack;
    for_each_chunk(begin, end, [&](std::int64_t start, std::size_t count) {
      const auto ours = actual.read(actual_, start, count);
      const auto theirs = expected.read(expected_, start, count);
      const auto room =
          bounds_.slack ? slack.read(bounds_.slack->distance, start, count) : std::span<double>();
      for (std::size_t at = 0; at < count; ++at) {
        visit(start + static_cast<std::int64_t>(at), ours[at], theirs[at],
              room.empty() ? 0 : room[at]);
      }
    });
  }

  void note(Mismatch mismatch, std::int64_t index, double gravity) {
    if (result_.mismatch && gravity <= gravity_) return;
    gravity_ = gravity;
    mismatch.position = position_of(index, actual_.shape);
    result_.mismatch = std::move(mismatch);
  }

  void compare_integers() {
    const std::size_t width = bytes_of(actual_.dtype);
    std::int64_t excused = 0;
    walk(0, actual_.size(), [&](std::int64_t index, double actual, double expected, double slack) {
      // Bytes decide, since a double cannot tell large integers apart.
      const std::size_t at = static_cast<std::size_t>(index) * width;
      if (slack > 0) {
        ++excused;
      } else if (std::memcmp(actual_.data.get() + at, expected_.data.get() + at, width) != 0) {
        const double error = std::abs(actual - expected);
        note({Mismatch::Kind::unequal, {}, expected, actual, error}, index, error);
      }
    });
    result_.slack_share = static_cast<double>(excused) / static_cast<double>(actual_.size());
  }

  /// The common case in one vectorised pass. Any doubt is left to examine().
  bool plainly_close(std::int64_t begin, std::int64_t end) {
    if (bounds_.slack != nullptr || expected_.dtype == DType::float64) return false;
    double signal = 0;
    double noise = 0;
    float worst = 0;
    Chunk<float> actual;
    Chunk<float> expected;
    for_each_chunk(begin, end, [&](std::int64_t start, std::size_t count) {
      const float* ours = actual.read(actual_, start, count).data();
      const float* theirs = expected.read(expected_, start, count).data();
      float chunk_signal = 0;
      float chunk_noise = 0;
      float chunk_worst = 0;
#pragma omp simd reduction(+ : chunk_signal, chunk_noise) reduction(max : chunk_worst)
      for (std::size_t at = 0; at < count; ++at) {
        const float error = std::abs(ours[at] - theirs[at]);
        chunk_signal += theirs[at] * theirs[at];
        chunk_noise += error * error;
        chunk_worst = chunk_worst > error ? chunk_worst : error;
      }
      signal += chunk_signal;
      noise += chunk_noise;
      worst = std::max(worst, chunk_worst);
    });
    const double scale = std::sqrt(signal / static_cast<double>(end - begin));
    const Tolerance error{worst / scale, std::sqrt(noise / signal)};
    // Outside these scales, squares underflow or a mask's filler may be among the values.
    if (!(scale > 1e-10 && scale < 100 && error.worst <= bounds_.tolerance.worst &&
          error.rms <= bounds_.tolerance.rms)) {
      return false;
    }
    record(error);
    return true;
  }

  void record(const Tolerance& error) {
    result_.error = {std::max(result_.error.worst, error.worst),
                     std::max(result_.error.rms, error.rms)};
  }

  /// The least value, where it is a filler that both sides agree on and would swamp the scale.
  [[nodiscard]] double filler_in(std::int64_t begin, std::int64_t end) const {
    double least = kMaskFiller;
    std::int64_t repeats = 0;
    walk(begin, end, [&](std::int64_t, double actual, double expected, double) {
      if (actual != expected || std::isinf(expected) || expected > least) return;
      repeats = expected == least ? repeats + 1 : 1;
      least = expected;
    });
    return repeats > 1 && repeats * 16 > end - begin ? least : -HUGE_VAL;
  }

  void examine(std::int64_t begin, std::int64_t end) {
    const double filler = filler_in(begin, end);
    Squares signal;
    Squares noise;
    Squares slack_squares;
    double widest_slack = 0;
    std::int64_t count = 0;
    walk(begin, end, [&](std::int64_t index, double actual, double expected, double slack) {
      if (std::isinf(slack) || (actual == filler && expected == filler)) return;
      if (!std::isfinite(actual) || !std::isfinite(expected)) {
        if (!same(actual, expected)) {
          note({Mismatch::Kind::not_finite, {}, expected, actual}, index, HUGE_VAL);
        }
        return;
      }
      ++count;
      signal.add(expected);
      noise.add(actual - expected);
      slack_squares.add(slack);
      widest_slack = std::max(widest_slack, slack);
    });
    all_expected_.sum += signal.sum;
    all_slack_.sum += slack_squares.sum;
    if (noise.sum == 0) return;

    const double scale = signal.rms(count);
    const double multiple = bounds_.slack != nullptr ? bounds_.slack->multiple : 0;
    const bool pooled = bounds_.slack != nullptr && bounds_.slack->pooled;
    const double shared_slack =
        pooled ? widest_slack : std::min(widest_slack, kWorstOverRms * slack_squares.rms(count));
    Mismatch worst{.kind = Mismatch::Kind::worst_element, .bound = 1, .scale = scale};
    std::int64_t worst_index = begin;
    double worst_relative = 0;
    walk(begin, end, [&](std::int64_t index, double actual, double expected, double slack) {
      const double error = std::abs(actual - expected);
      if (!std::isfinite(error) || std::isinf(slack) || error == 0) return;
      const double size = std::max(scale, std::abs(expected));
      const double bound = std::max({bounds_.tolerance.worst * size, kWorstOverRms * floor_,
                                     multiple * std::max(slack, shared_slack)});
      worst_relative = std::max(worst_relative, error / size);
      if (error / bound > worst.error / worst.bound) {
        worst = {worst.kind, {}, expected, actual, error, bound, scale};
        worst_index = index;
      }
    });
    record({worst_relative, noise.rms(count) / scale});

    const double rms_bound =
        std::max({bounds_.tolerance.rms * scale, floor_, multiple * slack_squares.rms(count)});
    if (worst.error <= worst.bound) {
      worst.kind = Mismatch::Kind::rms;
      worst.error = noise.rms(count);
      worst.bound = rms_bound;
    }
    if (worst.error > worst.bound) note(worst, worst_index, worst.error / worst.bound);
  }

  Tensor actual_;
  Tensor expected_;
  Bounds bounds_;
  double floor_;
  Comparison result_;
  double gravity_ = 0;
  Squares all_expected_;
  Squares all_slack_;
};

}  // namespace

Tolerance default_tolerance(DType dtype) {
  switch (dtype) {
    case DType::float64:
    case DType::complex128:
      return {.worst = 1e-10, .rms = 1e-11};
    case DType::float32:
    case DType::complex64:
      return {.worst = 3e-4, .rms = 3e-5};
    case DType::float16:
      return {.worst = 2e-2, .rms = 3e-3};
    case DType::bfloat16:
      return {.worst = 1e-1, .rms = 2e-2};
    default:
      return {.worst = 1.5 * epsilon_of(dtype), .rms = epsilon_of(dtype) / 2};
  }
}

Comparison compare(const Tensor& actual, const Tensor& expected, const Bounds& bounds) {
  return Comparer(actual, expected, bounds).run();
}

Tensor widened(const std::optional<Tensor>& so_far, const Tensor& one, const Tensor& another) {
  const Tensor left = as_real(one);
  const Tensor right = as_real(another);
  const bool wide = left.dtype == DType::float64 && right.dtype == DType::float64;
  Tensor result = so_far ? *so_far : filled(wide ? DType::float64 : DType::float32, left.shape, 0);
  Chunk<double> lefts;
  Chunk<double> rights;
  Chunk<double> distances;
  for_each_chunk(0, left.size(), [&](std::int64_t start, std::size_t count) {
    const auto first = lefts.read(left, start, count);
    const auto second = rights.read(right, start, count);
    const auto distance = distances.read(result, start, count);
    for (std::size_t at = 0; at < count; ++at) {
      if (same(first[at], second[at])) continue;
      const double gap = std::abs(first[at] - second[at]);
      distance[at] = std::isfinite(gap) ? std::max(distance[at], gap) : HUGE_VAL;
    }
    write_elements<double>(result, start, distance);
  });
  return result;
}

bool moments_agree(const Tensor& actual, const Tensor& expected) {
  const Summary ours = summarise(actual);
  const Summary theirs = summarise(expected);
  if (theirs.not_finite == 0 && ours.not_finite > 0) return false;
  if (theirs.finite < kSmallestItem) return true;
  // Wide enough for outputs with heavy tails, whose deviation is itself noisy.
  const double error = std::max(ours.deviation, theirs.deviation) / std::sqrt(theirs.finite);
  return std::abs(ours.mean - theirs.mean) <= 10 * error + 1e-3 * std::abs(theirs.mean) &&
         std::abs(ours.deviation - theirs.deviation) <= 40 * error + 0.02 * theirs.deviation;
}

}  // namespace kg::harness
