#include "harness/tensors/convert.hpp"

#include <algorithm>
#include <array>
#include <complex>
#include <cstring>

#include "harness/tensors/small_floats.hpp"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace kg::harness {
namespace {

/// Any byte but zero is true, which C++'s own bool does not promise.
enum class BoolByte : std::uint8_t {};

template <typename T>
constexpr bool kIsComplexNumber = requires(T value) { value.imag(); };

template <typename To, typename From>
To cast_element(From value) {
  if constexpr (std::is_same_v<To, BoolByte>) {
    return static_cast<BoolByte>(value != From{});
  } else if constexpr (std::is_same_v<From, BoolByte>) {
    return cast_element<To>(static_cast<int>(value != BoolByte{}));
  } else if constexpr (kIsComplexNumber<To> && !kIsComplexNumber<From>) {
    return To(static_cast<typename To::value_type>(value));
  } else if constexpr (kIsComplexNumber<From> && !kIsComplexNumber<To>) {
    return cast_element<To>(value.real());
  } else if constexpr (std::is_same_v<To, std::uint8_t>) {
    // So that a negative float wraps round.
    return static_cast<To>(static_cast<std::int64_t>(value));
  } else {
    return static_cast<To>(value);
  }
}

template <typename To, typename From>
void cast_elements(void* into, const void* from, std::size_t count) {
  const auto* first = static_cast<const From*>(from);
  std::transform(first, first + count, static_cast<To*>(into),
                 [](From value) { return cast_element<To>(value); });
}

bool is_small_float(DType dtype) { return is_floating(dtype) && bytes_of(dtype) < sizeof(float); }

/// Calls `visit` with a value of the dtype's C++ type. Small floats have none.
template <typename Visit>
void with_element_type(DType dtype, Visit visit) {
  if (dtype == DType::float64) visit(double{});
  if (dtype == DType::float32) visit(float{});
  if (dtype == DType::complex128) visit(std::complex<double>{});
  if (dtype == DType::complex64) visit(std::complex<float>{});
  if (dtype == DType::int64) visit(std::int64_t{});
  if (dtype == DType::int32) visit(std::int32_t{});
  if (dtype == DType::int16) visit(std::int16_t{});
  if (dtype == DType::int8) visit(std::int8_t{});
  if (dtype == DType::uint8 || dtype == DType::float8_e8m0fnu || dtype == DType::float4_e2m1fn_x2)
    visit(std::uint8_t{});
  if (dtype == DType::uint16) visit(std::uint16_t{});
  if (dtype == DType::uint32) visit(std::uint32_t{});
  if (dtype == DType::uint64) visit(std::uint64_t{});
  if (dtype == DType::boolean) visit(BoolByte{});
}

template <typename Visit>
void with_small_format(DType dtype, Visit visit) {
  if (dtype == DType::float16) visit(Float16{});
  if (dtype == DType::bfloat16) visit(BFloat16{});
  if (dtype == DType::float8_e4m3fn) visit(Float8E4M3{});
  if (dtype == DType::float8_e5m2) visit(Float8E5M2{});
}

/// Between float32 and float64 or a small float.
void convert_floats(void* into, DType into_type, const void* from, DType from_type,
                    std::size_t count) {
  if (into_type == DType::float64) cast_elements<double, float>(into, from, count);
  if (from_type == DType::float64) cast_elements<float, double>(into, from, count);
  with_small_format(from_type, [&]<typename Format>(Format) {
    const auto* first = static_cast<const typename Format::Bits*>(from);
    std::transform(first, first + count, static_cast<float*>(into),
                   [](auto bits) { return Format::widen(bits); });
  });
  with_small_format(into_type, [&]<typename Format>(Format) {
    const auto* first = static_cast<const float*>(from);
    std::transform(first, first + count, static_cast<typename Format::Bits*>(into),
                   [](float value) { return Format::narrow(value); });
  });
}

#ifdef __x86_64__
/// The same loops in wider vectors, and float16 by the processor's own instructions.
__attribute__((target("avx2,f16c"), flatten)) void convert_floats_with_avx2(
    std::byte* into, DType into_type, const std::byte* from, DType from_type, std::size_t count) {
  constexpr std::size_t kLanes = 8;
  for (; into_type == DType::float16 && count >= kLanes; count -= kLanes) {
    const __m256 floats = _mm256_loadu_ps(reinterpret_cast<const float*>(from));
    _mm_storeu_si128(reinterpret_cast<__m128i*>(into),
                     _mm256_cvtps_ph(floats, _MM_FROUND_TO_NEAREST_INT));
    into += sizeof(__m128i);
    from += sizeof(__m256);
  }
  for (; from_type == DType::float16 && count >= kLanes; count -= kLanes) {
    const __m128i halves = _mm_loadu_si128(reinterpret_cast<const __m128i*>(from));
    _mm256_storeu_ps(reinterpret_cast<float*>(into), _mm256_cvtph_ps(halves));
    into += sizeof(__m256);
    from += sizeof(__m128i);
  }
  convert_floats(into, into_type, from, from_type, count);
}
#endif

/// For a pair of which one is float32, or neither is a small float.
void convert_directly(std::byte* into, DType into_type, const std::byte* from, DType from_type,
                      std::size_t count) {
  const DType partner = into_type == DType::float32 ? from_type : into_type;
  const bool has_float32 = into_type == DType::float32 || from_type == DType::float32;
  if (!has_float32 || (partner != DType::float64 && !is_small_float(partner))) {
    with_element_type(into_type, [&]<typename To>(To) {
      with_element_type(from_type,
                        [&]<typename From>(From) { cast_elements<To, From>(into, from, count); });
    });
    return;
  }
#ifdef __x86_64__
  // Every processor with AVX2 has F16C, for which older compilers cannot ask.
  if (__builtin_cpu_supports("avx2")) {
    convert_floats_with_avx2(into, into_type, from, from_type, count);
    return;
  }
#endif
  convert_floats(into, into_type, from, from_type, count);
}

}  // namespace

void convert_elements(void* into, DType into_type, const void* from, DType from_type,
                      std::size_t count) {
  if (count == 0) return;
  auto* target = static_cast<std::byte*>(into);
  const auto* source = static_cast<const std::byte*>(from);
  if (into_type == from_type) {
    std::memcpy(into, from, count * bytes_of(into_type));
  } else if (into_type == DType::float32 || from_type == DType::float32 ||
             (!is_small_float(into_type) && !is_small_float(from_type))) {
    convert_directly(target, into_type, source, from_type, count);
  } else {
    // By way of float32, which rounds a float64 twice, as torch does.
    constexpr std::size_t kAtOnce = 1024;
    alignas(64) std::array<float, kAtOnce> floats;
    auto* between = reinterpret_cast<std::byte*>(floats.data());
    for (std::size_t start = 0; start < count; start += kAtOnce) {
      const std::size_t some = std::min(kAtOnce, count - start);
      convert_directly(between, DType::float32, source + start * bytes_of(from_type), from_type,
                       some);
      convert_directly(target + start * bytes_of(into_type), into_type, between, DType::float32,
                       some);
    }
  }
}

}  // namespace kg::harness
