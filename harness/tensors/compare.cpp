#include "harness/tensors/compare.hpp"

#include <cmath>
#include <cstring>
#include <limits>

#include "harness/tensors/chunks.hpp"
#include "harness/tensors/generate.hpp"

namespace kg::harness {
namespace {

/// Fewer elements than this give no steady scale of their own.
constexpr std::int64_t kSmallestItem = 32;
/// The worst of many rounding errors lies about this many times their RMS out.
constexpr double kWorstOverRms = 5;
/// A bound of this share of a value lets nearly anything pass.
constexpr double kUselessBound = 0.5;
/// Once honest answers spread this far past their usual size, the next may as well overflow.
constexpr double kNearOverflow = 1000;

double largest_of(DType dtype) {
  if (dtype == DType::float16) return 65504;
  return dtype == DType::float64 ? std::numeric_limits<double>::max() : 0x1.fep127;
}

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
        least_bound_(std::max(kSpreadMultiple * bounds.least_spread, underflow_of(actual_.dtype))) {
  }

  Comparison run() {
    const std::int64_t size = actual_.size();
    if (!bounds_.spread && identical(actual_, expected_)) return result_;
    const bool batched = !actual_.shape.empty() && actual_.shape[0] == bounds_.batch &&
                         size >= kSmallestItem * bounds_.batch && size > 0;
    const std::int64_t item = batched ? size / bounds_.batch : size;
    for (std::int64_t begin = 0; begin < size; begin += item) {
      if (!is_floating(actual_.dtype)) {
        compare_integers(begin, begin + item);
      } else if (!plainly_close(begin, begin + item)) {
        examine(begin, begin + item);
      }
    }
    return result_;
  }

 private:
  /// Calls `visit(index, actual, expected, spread)` for each element.
  template <typename Visit>
  void walk(std::int64_t begin, std::int64_t end, Visit visit) const {
    Chunk<double> actual;
    Chunk<double> expected;
    Chunk<double> spread;
    for_each_chunk(begin, end, [&](std::int64_t start, std::size_t count) {
      const auto ours = actual.read(actual_, start, count);
      const auto theirs = expected.read(expected_, start, count);
      const auto room =
          bounds_.spread ? spread.read(*bounds_.spread, start, count) : std::span<double>();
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

  /// What sets the bounds of one batch item.
  struct Item {
    std::int64_t count = 0;
    Squares signal;
    Squares spread;
    double widest = 0;

    void add(double expected, double own_spread) {
      ++count;
      signal.add(expected);
      spread.add(own_spread);
      widest = std::max(widest, own_spread);
    }
  };

  void compare_integers(std::int64_t begin, std::int64_t end) {
    Item item;
    walk(begin, end,
         [&](auto, double, double expected, double spread) { item.add(expected, spread); });
    const double scale = std::max(item.signal.rms(item.count), 1.0);
    const std::size_t width = bytes_of(actual_.dtype);
    Squares noise;
    double worst = 0;
    walk(begin, end, [&](std::int64_t index, double actual, double expected, double spread) {
      // Bytes decide, since a double cannot tell large integers apart.
      const std::size_t at = static_cast<std::size_t>(index) * width;
      if (std::memcmp(actual_.data.get() + at, expected_.data.get() + at, width) == 0) return;
      const double error = std::max(std::abs(actual - expected), 1.0);
      noise.add(error);
      worst = std::max(worst, error);
      if (spread == 0) {
        note({Mismatch::Kind::unequal, {}, expected, actual, error}, index, error);
      } else if (error > spread || kSpreadMultiple * spread > kUselessBound * scale) {
        // An index at a tie of several may jump to any of them.
        ++result_.doubtful;
      }
    });
    keep_largest(result_.error, {worst / scale, noise.rms(item.count) / scale});
    keep_largest(result_.spread, {item.widest / scale, item.spread.rms(item.count) / scale});
  }

  /// The common case in one vectorised pass. Any doubt is left to examine().
  bool plainly_close(std::int64_t begin, std::int64_t end) {
    if (bounds_.spread || bounds_.filler || expected_.dtype == DType::float64) return false;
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
    const RelativeSize error{worst / scale, std::sqrt(noise / signal)};
    // Outside these scales, squares underflow or overflow.
    if (!(scale > 1e-10 && scale < 1e15 && error.worst <= bounds_.tolerance.worst &&
          error.rms <= bounds_.tolerance.rms)) {
      return false;
    }
    keep_largest(result_.error, error);
    return true;
  }

  static void keep_largest(RelativeSize& kept, const RelativeSize& size) {
    kept = {std::max(kept.worst, size.worst), std::max(kept.rms, size.rms)};
  }

  /// An infinity is as far off as the largest number of its sign, so that one overflow is no worse
  /// than one rounding. Any other infinity or NaN out of place is not finitely far off.
  [[nodiscard]] double error_of(double actual, double expected) const {
    if (same(actual, expected)) return 0;
    const double largest = largest_of(actual_.dtype);
    const bool overflowed = std::isinf(actual) && expected / std::copysign(largest, actual) > 0.5;
    return overflowed ? std::max(largest - std::abs(expected), 0.0) : std::abs(actual - expected);
  }

  void examine(std::int64_t begin, std::int64_t end) {
    Item item;
    Squares noise;
    std::optional<std::pair<Mismatch, std::int64_t>> misplaced;
    walk(begin, end, [&](std::int64_t index, double actual, double expected, double spread) {
      const double error = error_of(actual, expected);
      if (!std::isfinite(error) || (error > 0 && std::isinf(expected))) {
        if (!misplaced) misplaced = {{Mismatch::Kind::not_finite, {}, expected, actual}, index};
      } else if (std::isfinite(expected) && expected != bounds_.filler) {
        item.add(expected, spread);
        noise.add(error);
      }
    });
    const double scale = item.signal.rms(item.count);
    const double rms_spread = item.spread.rms(item.count);
    // Where honest answers lie anywhere, no multiple of their spread bounds the next one.
    const bool says_nothing = kSpreadMultiple * rms_spread > std::max(scale, bounds_.usual);
    if (misplaced && says_nothing && rms_spread > kNearOverflow * bounds_.usual) {
      result_.doubtful += end - begin;
      return;
    }
    if (misplaced) note(misplaced->first, misplaced->second, HUGE_VAL);
    // Honest kernels share their errors out among the elements in other ways.
    const double shared_spread = std::min(item.widest, kWorstOverRms * rms_spread);
    Mismatch worst{.kind = Mismatch::Kind::worst_element, .bound = 1, .scale = scale};
    std::int64_t worst_index = begin;
    double worst_relative = 0;
    walk(begin, end, [&](std::int64_t index, double actual, double expected, double spread) {
      const double error = error_of(actual, expected);
      if (!std::isfinite(error) || error == 0) return;
      const double size = std::max(scale, std::abs(expected));
      const double tolerated = bounds_.tolerance.worst * size;
      const double bound = std::max({tolerated, kWorstOverRms * least_bound_,
                                     kSpreadMultiple * std::max(spread, shared_spread)});
      const double own_bound =
          std::max(least_bound_, kSpreadMultiple * std::max(spread, rms_spread));
      if (error > tolerated && (says_nothing || own_bound > kUselessBound * size))
        ++result_.doubtful;
      worst_relative = std::max(worst_relative, error / size);
      if (error / bound > worst.error / worst.bound) {
        worst = {worst.kind, {}, expected, actual, error, bound, scale};
        worst_index = index;
      }
    });
    if (noise.sum > 0) keep_largest(result_.error, {worst_relative, noise.rms(item.count) / scale});
    if (scale > 0) keep_largest(result_.spread, {item.widest / scale, rms_spread / scale});

    if (says_nothing) return;
    if (worst.error <= worst.bound) {
      worst.kind = Mismatch::Kind::rms;
      worst.error = noise.rms(item.count);
      worst.bound =
          std::max({bounds_.tolerance.rms * scale, least_bound_, kSpreadMultiple * rms_spread});
    }
    if (worst.error > worst.bound) note(worst, worst_index, worst.error / worst.bound);
  }

  Tensor actual_;
  Tensor expected_;
  Bounds bounds_;
  double least_bound_;
  Comparison result_;
  double gravity_ = 0;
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

void widen(std::optional<Tensor>& spread, const Tensor& expected, const Tensor& honest) {
  const Tensor left = as_real(expected);
  const Tensor right = as_real(honest);
  if (!spread) {
    spread = filled(left.dtype == DType::float64 ? left.dtype : DType::float32, left.shape, 0);
  }
  Chunk<double> lefts;
  Chunk<double> rights;
  Chunk<double> distances;
  for_each_chunk(0, left.size(), [&](std::int64_t start, std::size_t count) {
    const auto first = lefts.read(left, start, count);
    const auto second = rights.read(right, start, count);
    const auto distance = distances.read(*spread, start, count);
    for (std::size_t at = 0; at < count; ++at) {
      const double gap = std::abs(first[at] - second[at]);
      if (gap > distance[at] && gap <= largest_of(spread->dtype)) distance[at] = gap;
    }
    write_elements<double>(*spread, start, distance);
  });
}

}  // namespace kg::harness
