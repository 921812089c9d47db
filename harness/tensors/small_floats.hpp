#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

/// The floating-point formats narrower than float32. They round to the nearest value, and ties to
/// even, as torch's do. Nothing here branches, so that loops over them are vectorised.
namespace kg::harness {

struct BFloat16 {
  using Bits = std::uint16_t;

  static float widen(Bits bits) { return std::bit_cast<float>(std::uint32_t{bits} << 16); }

  static Bits narrow(float value) {
    const auto bits = std::bit_cast<std::uint32_t>(value);
    const std::uint32_t rounded = (bits + 0x7fff + ((bits >> 16) & 1)) >> 16;
    return static_cast<Bits>(static_cast<int>(bits & 0x7fffffff) > 0x7f800000 ? 0x7fc0 : rounded);
  }
};

/// A sign, an exponent and `kFraction` bits. A format with no infinity saturates, and has one NaN.
template <typename Storage, int kFraction, bool kHasInfinity>
struct SmallFloat {
  using Bits = Storage;

  static float widen(Bits bits) {
    const int size = bits & kSizeMask;
    const int normal = (size << kDropped) + kRebias;
    // Read with the least normal exponent, a subnormal is too large by the least normal number.
    const int subnormal = as_bits(as_float(normal + kExponentUnit) - as_float(kLeastNormal));
    int wide = choose(size < (1 << kFraction), subnormal, normal);
    wide |= choose(size >= (kHasInfinity ? kLargest : kSizeMask), kInfinity, 0);
    return as_float(wide | ((bits & (kSizeMask + 1)) << (31 - kSizeBits)));
  }

  static Bits narrow(float value) {
    const int size = as_bits(value) & 0x7fffffff;
    const int finite = std::min(size, int{kInfinity});
    const int half = (1 << (kDropped - 1)) - 1 + ((finite >> kDropped) & 1);
    const int normal = std::min((finite - kRebias + half) >> kDropped, int{kLargest});
    // Added to a number whose last place is the least subnormal, the processor does the rounding.
    constexpr int kAnchor = kLeastNormal + kDropped * kExponentUnit;
    const int subnormal = as_bits(as_float(finite) + as_float(kAnchor)) - kAnchor;
    const int small = choose(size < kLeastNormal, subnormal, normal);
    const int sign = (as_bits(value) >> (31 - kSizeBits)) & (kSizeMask + 1);
    return static_cast<Bits>(sign | choose(size > kInfinity, kSizeMask, small));
  }

 private:
  static constexpr int kSizeBits = 8 * sizeof(Bits) - 1;
  static constexpr int kSizeMask = (1 << kSizeBits) - 1;
  static constexpr int kBias = (1 << (kSizeBits - kFraction - 1)) - 1;
  static constexpr int kLargest =
      kHasInfinity ? kSizeMask >> kFraction << kFraction : kSizeMask - 1;

  // In the bits of a float32.
  static constexpr int kDropped = 23 - kFraction;
  static constexpr int kExponentUnit = 1 << 23;
  static constexpr int kRebias = (127 - kBias) * kExponentUnit;
  static constexpr int kLeastNormal = kRebias + kExponentUnit;
  static constexpr int kInfinity = 0x7f800000;

  static float as_float(int bits) { return std::bit_cast<float>(bits); }
  static int as_bits(float value) { return std::bit_cast<int>(value); }
  /// Given `?:`, the compiler moves float arithmetic into a branch and then cannot vectorise.
  static int choose(bool first, int one, int other) {
    const int mask = -static_cast<int>(first);
    return (one & mask) | (other & ~mask);
  }
};

using Float16 = SmallFloat<std::uint16_t, 10, true>;
using Float8E5M2 = SmallFloat<std::uint8_t, 2, true>;
using Float8E4M3 = SmallFloat<std::uint8_t, 3, false>;

}  // namespace kg::harness
