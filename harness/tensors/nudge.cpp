#include "harness/tensors/nudge.hpp"

#include <bit>

#include "harness/tensors/chunks.hpp"

namespace kg::harness {
namespace {

/// Longer codes are folded to this many bits. No 16-bit values and no row's positions then collide.
constexpr int kCodeBits = 16;

bool goes_up(const Nudge& nudge, double value, std::int64_t position) {
  std::uint32_t code = 0;
  if (nudge.by == Nudge::By::position) code = static_cast<std::uint32_t>(position);
  if (nudge.by == Nudge::By::size) {
    code = std::bit_cast<std::uint32_t>(static_cast<float>(std::abs(value)));
  }
  return (((code ^ (code >> kCodeBits)) >> nudge.bit & 1U) != 0) == nudge.mirrored;
}

}  // namespace

std::vector<Nudge> all_nudges(std::int64_t count) {
  std::vector<Nudge> nudges;
  const auto add = [&](Nudge::By by, int bit) {
    nudges.insert(nudges.end(), {{by, bit, false}, {by, bit, true}});
  };
  add(Nudge::By::nothing, 0);
  for (int bit = 0; bit < kCodeBits; ++bit) {
    if (std::int64_t{1} << bit < count) add(Nudge::By::position, bit);
    add(Nudge::By::size, bit);
  }
  return nudges;
}

double nudge_step(DType dtype) {
  // In 16 bits one rounding is already as much as a whole honest kernel loses.
  return epsilon_of(dtype) * (bytes_of(dtype) > 2 ? 8 : 0.75);
}

Tensor nudged(const Tensor& tensor, const Nudge& nudge, const ValueConstraints& constraints,
              std::int64_t first, double usual) {
  const double step = nudge_step(tensor.dtype);
  // Small scores tie once a softmax has added them to 1, which kernels do in 32 bits at least.
  const double rounding = std::min(epsilon_of(tensor.dtype), epsilon_of(DType::float32));
  const double least = nudge.by == Nudge::By::position ? rounding * usual : 0;
  const auto ends = constraints.range ? ends_of(as_real(tensor).dtype, *constraints.range)
                                      : std::pair{-HUGE_VAL, HUGE_VAL};
  return mapped(tensor, [&](double value, std::int64_t index) {
    if (!std::isfinite(value) || std::ranges::count(constraints.extra_values, value) > 0) {
      return value;
    }
    const double distance = value == 0 ? step * usual : std::max(step * std::abs(value), least);
    // Equal scores are parted whatever their sign. The other nudges change sizes.
    const double outwards = value < 0 && nudge.by != Nudge::By::position ? -distance : distance;
    const double moved = value + (goes_up(nudge, value, first + index) ? outwards : -outwards);
    return std::clamp(moved, ends.first, ends.second);
  });
}

}  // namespace kg::harness
