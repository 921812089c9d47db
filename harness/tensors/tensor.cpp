#include "harness/tensors/tensor.hpp"

#include <malloc.h>

#include <algorithm>
#include <cstring>
#include <new>

#include "harness/tensors/bulk.hpp"
#include "harness/tensors/convert.hpp"

namespace kg::harness {
namespace {

Tensor allocate_strided(DType dtype, Shape shape, Shape strides) {
  constexpr std::align_val_t kAlignment{64};
  Tensor tensor{dtype, std::move(shape), std::move(strides), nullptr};
  tensor.data.reset(static_cast<std::byte*>(operator new(tensor.span_bytes(), kAlignment)),
                    [](std::byte* data) { operator delete(data, kAlignment); });
  return tensor;
}

Tensor copy_as(const Tensor& tensor, DType dtype, const Shape& strides) {
  Tensor copy = allocate_strided(dtype, tensor.shape, strides);
  // Gaps between elements read as NaN, so a kernel that ignores strides gives itself away.
  if (copy.span_bytes() > static_cast<std::size_t>(copy.size()) * bytes_of(dtype)) {
    std::memset(copy.data.get(), is_floating(dtype) ? 0xff : 0, copy.span_bytes());
  }
  copy_into(copy, tensor);
  return copy;
}

std::byte* element(const Tensor& tensor, std::int64_t index) {
  return tensor.data.get() + static_cast<std::size_t>(index) * bytes_of(tensor.dtype);
}

}  // namespace

Tensor Tensor::allocate(DType dtype, Shape shape) {
  Shape strides = contiguous_strides(shape);
  return allocate_strided(dtype, std::move(shape), std::move(strides));
}

std::int64_t Tensor::size() const {
  std::int64_t product = 1;
  for (const std::int64_t length : shape) product *= length;
  return product;
}

std::size_t Tensor::span_bytes() const {
  if (size() == 0) return 0;
  std::int64_t last = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) last += (shape[axis] - 1) * strides[axis];
  return static_cast<std::size_t>(last + 1) * bytes_of(dtype);
}

bool Tensor::is_contiguous() const {
  std::int64_t expected = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] > 1 && strides[axis] != expected) return size() == 0;
    expected *= shape[axis];
  }
  return true;
}

Shape contiguous_strides(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (std::size_t axis = shape.size(); axis-- > 1;) {
    strides[axis - 1] = strides[axis] * std::max<std::int64_t>(shape[axis], 1);
  }
  return strides;
}

std::string describe(const Tensor& tensor) {
  std::string lengths;
  for (const std::int64_t length : tensor.shape) {
    lengths += (lengths.empty() ? "" : ", ") + std::to_string(length);
  }
  return std::string(name_of(tensor.dtype)) + "[" + lengths + "]";
}

Tensor clone(const Tensor& tensor) {
  Tensor copy = allocate_strided(tensor.dtype, tensor.shape, tensor.strides);
  copy_bytes(copy.data.get(), tensor.data.get(), tensor.span_bytes());
  return copy;
}

Tensor restrided(const Tensor& tensor, const Shape& strides) {
  return tensor.strides == strides ? tensor : copy_as(tensor, tensor.dtype, strides);
}

Tensor contiguous(const Tensor& tensor) {
  return tensor.is_contiguous() ? tensor : restrided(tensor, contiguous_strides(tensor.shape));
}

Tensor converted(const Tensor& tensor, DType dtype) {
  return tensor.dtype == dtype ? tensor : copy_as(tensor, dtype, tensor.strides);
}

Tensor as_real(const Tensor& tensor) {
  Tensor real = contiguous(tensor);
  if (real.dtype == DType::complex64 || real.dtype == DType::complex128) {
    real.dtype = real.dtype == DType::complex64 ? DType::float32 : DType::float64;
    real.shape.push_back(2);
    real.strides = contiguous_strides(real.shape);
  }
  return real;
}

bool identical(const Tensor& left, const Tensor& right) {
  if (left.dtype != right.dtype || left.shape != right.shape) return false;
  const Tensor first = contiguous(left);
  return same_bytes(first.data.get(), contiguous(right).data.get(), first.span_bytes());
}

template <typename T>
void read_elements(const Tensor& tensor, std::int64_t start, std::span<T> into) {
  convert_elements(into.data(), kDTypeOf<T>, element(tensor, start), tensor.dtype, into.size());
}

template <typename T>
void write_elements(const Tensor& tensor, std::int64_t start, std::span<const T> from) {
  convert_elements(element(tensor, start), tensor.dtype, from.data(), kDTypeOf<T>, from.size());
}

template void read_elements(const Tensor&, std::int64_t, std::span<float>);
template void read_elements(const Tensor&, std::int64_t, std::span<double>);
template void write_elements(const Tensor&, std::int64_t, std::span<const float>);
template void write_elements(const Tensor&, std::int64_t, std::span<const double>);

void quieten_judge() {
  // Each block's inputs then reuse the last block's pages.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 512 << 20);
}

}  // namespace kg::harness
