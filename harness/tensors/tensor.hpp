#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "harness/model/vocabulary.hpp"

namespace kg::harness {

using Shape = std::vector<std::int64_t>;

/// A handle to values in host memory. Copies share them.
struct Tensor {
  DType dtype = DType::float32;
  Shape shape;
  /// In elements.
  Shape strides;
  std::shared_ptr<std::byte> data;

  /// Contiguous and uninitialised.
  static Tensor allocate(DType dtype, Shape shape);

  [[nodiscard]] std::int64_t size() const;
  /// From the first element to the end of the last.
  [[nodiscard]] std::size_t span_bytes() const;
  [[nodiscard]] bool is_contiguous() const;
};

Shape contiguous_strides(const Shape& shape);
/// `float32[4, 64]`
std::string describe(const Tensor& tensor);

/// Copies between tensors of one shape, whatever their strides and dtypes. It writes only the
/// elements, never the gaps between them.
void copy_into(const Tensor& into, const Tensor& from);
/// A copy in memory of its own, with the same strides.
Tensor clone(const Tensor& tensor);
/// The tensor itself if it has these strides already, else a copy that has.
Tensor restrided(const Tensor& tensor, const Shape& strides);
Tensor contiguous(const Tensor& tensor);
/// Keeps the strides.
Tensor converted(const Tensor& tensor, DType dtype);
/// A contiguous tensor's real numbers, which for a complex one are twice as many.
Tensor as_real(const Tensor& tensor);
bool identical(const Tensor& left, const Tensor& right);

template <typename T>
inline constexpr DType kDTypeOf = std::is_same_v<T, float> ? DType::float32 : DType::float64;

/// Reads or writes consecutive elements of a contiguous real tensor, as float or double.
template <typename T>
void read_elements(const Tensor& tensor, std::int64_t start, std::span<T> into);
template <typename T>
void write_elements(const Tensor& tensor, std::int64_t start, std::span<const T> from);

/// Keeps the allocator of this process from disturbing a measurement.
void quieten_judge();

}  // namespace kg::harness
