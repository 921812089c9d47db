// `test_oracle --no-skip -tc='speed*'` prints the time of each copy beside ATen's.

#include <ATen/Parallel.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/from_blob.h>
// c10's logging has macros of the same names.
#undef CHECK
#include <doctest/doctest.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstring>
#include <iostream>
#include <numeric>
#include <random>

#include "harness/tensors/tensor.hpp"

namespace kg::harness {
namespace {

constexpr std::array<at::ScalarType, kDTypeNames.size()> kScalarTypes{
    at::kDouble, at::kFloat, at::kHalf, at::kBFloat16, at::kFloat8_e4m3fn, at::kFloat8_e5m2,
    at::kComplexDouble, at::kComplexFloat, at::kLong, at::kInt, at::kShort, at::kChar, at::kByte,
    at::kBool, at::kUInt16, at::kUInt32, at::kUInt64,
    // Formats that the gate takes as bytes.
    at::kByte, at::kByte};
constexpr std::array kSmallFloats{DType::float16, DType::bfloat16, DType::float8_e4m3fn,
                                  DType::float8_e5m2};

std::vector<DType> every_dtype() {
  std::vector<DType> all(kDTypeNames.size());
  std::ranges::generate(all, [next = 0]() mutable { return static_cast<DType>(next++); });
  return all;
}

at::Tensor view(const Tensor& tensor) {
  return at::from_blob(tensor.data.get(), tensor.shape, tensor.strides,
                       at::TensorOptions(kScalarTypes.at(static_cast<std::size_t>(tensor.dtype))));
}

Tensor by_aten(const Tensor& from, DType dtype) {
  Tensor into = Tensor::allocate(dtype, from.shape);
  view(into).copy_(view(from));
  return into;
}

template <typename T>
Tensor holding(DType dtype, const std::vector<T>& values) {
  const std::size_t bytes = values.size() * sizeof(T);
  Tensor tensor = Tensor::allocate(dtype, {static_cast<std::int64_t>(bytes / bytes_of(dtype))});
  std::memcpy(tensor.data.get(), values.data(), bytes);
  return tensor;
}

Tensor every_pattern(DType dtype) {
  if (dtype == DType::boolean) return holding<std::uint8_t>(dtype, {0, 1});
  std::vector<std::uint16_t> wide(1 << 16);
  std::iota(wide.begin(), wide.end(), 0);
  if (bytes_of(dtype) == 2) return holding(dtype, wide);
  return holding(dtype, std::vector<std::uint8_t>(wide.begin(), wide.begin() + 256));
}

std::span<const double> doubles(const Tensor& tensor) {
  return {reinterpret_cast<const double*>(tensor.data.get()), tensor.span_bytes() / sizeof(double)};
}

/// Bit for bit, but any NaN will do for a NaN, and a float beyond an integer's range may give
/// anything.
void check_conversion(const Tensor& from, DType dtype) {
  const Tensor ours = converted(from, dtype);
  const Tensor theirs = by_aten(from, dtype);
  const Tensor sources = by_aten(from, DType::complex128);
  const Tensor our_values = by_aten(ours, DType::complex128);
  const Tensor their_values = by_aten(theirs, DType::complex128);
  const double* source = doubles(sources).data();
  const double* our = doubles(our_values).data();
  const double* their = doubles(their_values).data();
  const std::size_t bytes = bytes_of(dtype);
  const bool truncates = is_floating(from.dtype) && !is_floating(dtype) && dtype != DType::boolean;
  const double range = std::ldexp(1, static_cast<int>(8 * bytes) - (is_unsigned(dtype) ? 0 : 1));
  // Older versions of torch overflow to NaN where the later ones saturate.
  static const bool saturates = !std::isnan(static_cast<float>(c10::Float8_e4m3fn(1e6F)));

  int wrong = 0;
  double example = 0;
  const auto count = static_cast<std::size_t>(from.size());
  for (std::size_t at = 0; at < count; ++at) {
    if (std::memcmp(ours.data.get() + at * bytes, theirs.data.get() + at * bytes, bytes) == 0) {
      continue;
    }
    const double value = source[2 * at];
    if (std::isnan(our[2 * at]) && std::isnan(their[2 * at])) continue;
    if (truncates && !(std::abs(value) < range)) continue;
    if (truncates && is_unsigned(dtype) && bytes > 1 && value < 0) continue;
    if (dtype == DType::float8_e4m3fn && !saturates && std::abs(value) > 464) continue;
    example = value;
    ++wrong;
  }
  INFO(name_of(from.dtype), " to ", name_of(dtype), ", such as ", example);
  CHECK(wrong == 0);
}

/// Each value of the format, each point halfway to the next, and the neighbours of both.
template <typename T>
std::vector<T> boundaries_of(DType dtype) {
  const Tensor exact = by_aten(every_pattern(dtype), DType::float64);
  const std::span<const double> values = doubles(exact);
  std::vector<T> points;
  for (std::size_t at = 1; at < values.size(); ++at) {
    const double step = values[at] - values[at - 1];
    for (const double point : {values[at], values[at] - step / 2, values[at] + step / 2}) {
      const auto near = static_cast<T>(point);
      const T far = std::numeric_limits<T>::infinity();
      points.insert(points.end(), {std::nextafter(near, -far), near, std::nextafter(near, far)});
    }
  }
  return points;
}

/// Axes in any order, with gaps. The memory holds whole numbers that every dtype can.
Tensor scattered(DType dtype, const Shape& shape, std::mt19937& random) {
  std::vector<std::size_t> order(shape.size());
  std::iota(order.rbegin(), order.rend(), 0);
  if (random() % 2 == 0) std::ranges::shuffle(order, random);
  Shape strides(shape.size());
  std::int64_t span = random() % 4 == 0 ? 2 : 1;
  for (const std::size_t axis : order) {
    strides[axis] = span;
    span = span * std::max<std::int64_t>(shape[axis], 1) + (random() % 4 == 0 ? 3 : 0);
  }
  std::vector<float> values(static_cast<std::size_t>(span));
  for (float& value : values) value = static_cast<float>(random() % 100);
  return {dtype, shape, strides, by_aten(holding(DType::float32, values), dtype).data};
}

template <typename Work>
double seconds_of(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

void race(const char* layout, const Tensor& from, DType dtype) {
  const Tensor into = Tensor::allocate(dtype, from.shape);
  double ours = 1e9;
  double theirs = 1e9;
  for (int round = 0; round < (from.size() > 1 << 16 ? 20 : 2000); ++round) {
    ours = std::min(ours, seconds_of([&] { copy_into(into, from); }));
    theirs = std::min(theirs, seconds_of([&] { view(into).copy_(view(from)); }));
  }
  std::cout << layout << ' ' << describe(from) << " to " << name_of(dtype) << ": " << ours * 1e6
            << " us, " << ours / theirs << " of ATen's\n";
}

TEST_CASE("every 8- and 16-bit pattern converts to every dtype, and back, as in ATen") {
  at::set_num_threads(1);
  for (const DType small : every_dtype()) {
    if (bytes_of(small) > 2) continue;
    const Tensor patterns = every_pattern(small);
    for (const DType dtype : every_dtype()) {
      check_conversion(patterns, dtype);
      check_conversion(by_aten(patterns, dtype), small);
    }
  }
}

TEST_CASE("float32 and float64 round as in ATen at every boundary") {
  for (const DType dtype : kSmallFloats) {
    check_conversion(holding(DType::float32, boundaries_of<float>(dtype)), dtype);
    check_conversion(holding(DType::float64, boundaries_of<double>(dtype)), dtype);
  }
}

TEST_CASE("float16 converts alike with and without the processor's own instructions") {
  // A tensor shorter than a vector takes the portable loop.
  const auto one_by_one = [](const Tensor& from, DType dtype) {
    const Tensor into = Tensor::allocate(dtype, from.shape);
    const auto element = [](const Tensor& whole, std::size_t at) {
      return Tensor{
          whole.dtype, {}, {}, {whole.data, whole.data.get() + at * bytes_of(whole.dtype)}};
    };
    const Tensor theirs = by_aten(from, dtype);
    const Tensor values = by_aten(from, DType::float64);
    for (std::size_t at = 0; const double value : doubles(values)) {
      copy_into(element(into, at), element(from, at));
      if (std::isnan(value) && view(element(into, at)).isnan().item<bool>()) {
        copy_into(element(into, at), element(theirs, at));
      }
      ++at;
    }
    return identical(into, theirs);
  };
  CHECK(one_by_one(every_pattern(DType::float16), DType::float32));
  CHECK(one_by_one(holding(DType::float32, boundaries_of<float>(DType::float16)), DType::float16));
}

TEST_CASE("random bits of the wide dtypes convert as in ATen") {
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): a test repeats
  std::vector<std::uint64_t> bits(1 << 13);
  for (std::uint64_t& word : bits) word = random() >> (random() % 2 == 0 ? 0 : random() % 64);
  for (const DType wide : every_dtype()) {
    if (bytes_of(wide) <= 2) continue;
    for (const DType dtype : every_dtype()) check_conversion(holding(wide, bits), dtype);
  }
}

TEST_CASE("a strided copy writes what ATen writes, and leaves the gaps") {
  std::mt19937 random(2);  // NOLINT(bugprone-random-generator-seed): a test repeats
  const std::vector<Shape> shapes{{},        {1},       {0, 3},    {9000},        {150, 85},
                                  {1700, 3}, {2, 4200}, {5, 1, 9}, {3, 33, 2, 34}};
  const std::vector<DType> dtypes = every_dtype();
  for (std::size_t round = 0; round < 900; ++round) {
    const Shape& shape = shapes[round % shapes.size()];
    const DType dtype = dtypes[random() % dtypes.size()];
    Tensor from = scattered(dtype, shape, random);
    if (!shape.empty() && random() % 5 == 0) from.strides[random() % shape.size()] = 0;
    const Tensor ours =
        scattered(random() % 2 == 0 ? dtype : dtypes[random() % dtypes.size()], shape, random);
    const Tensor theirs = clone(ours);
    copy_into(ours, from);
    view(theirs).copy_(view(from));
    INFO("round ", round, ": ", describe(from), " into ", describe(ours));
    REQUIRE(std::memcmp(ours.data.get(), theirs.data.get(), ours.span_bytes()) == 0);
  }
}

TEST_CASE("a copy between two shapes is refused") {
  CHECK_THROWS_WITH(
      copy_into(Tensor::allocate(DType::int8, {2}), Tensor::allocate(DType::int8, {3})),
      "cannot copy int8[3] into int8[2]");
}

TEST_CASE("speed beside ATen's" * doctest::skip()) {
  at::set_num_threads(1);
  std::vector<float> values(1 << 22);
  std::ranges::generate(values, [next = 0.0F]() mutable { return std::sin(++next); });
  const Tensor floats = holding(DType::float32, values);
  const auto part = [](const Tensor& whole, const Shape& shape, const Shape& strides) {
    return Tensor{whole.dtype, shape, strides, whole.data};
  };
  for (const DType dtype : {DType::float64, DType::float16, DType::bfloat16, DType::float8_e4m3fn,
                            DType::int64, DType::float32}) {
    const Tensor other = by_aten(floats, dtype);
    for (const std::int64_t count : {1 << 12, 1 << 22}) {
      if (dtype == DType::float32) break;
      race("dense", part(floats, {count}, {1}), dtype);
      race("dense", part(other, {count}, {1}), DType::float32);
      if (bytes_of(dtype) < 4) race("dense", part(other, {count}, {1}), DType::float64);
    }
    race("transposed", part(other, {2048, 2048}, {1, 2048}), dtype);
    race("every other", part(other, {2048, 1024}, {2048, 2}), dtype);
    race("channels last", part(other, {16, 3, 256, 256}, {196608, 1, 768, 3}), dtype);
  }
}

}  // namespace
}  // namespace kg::harness
