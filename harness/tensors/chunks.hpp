#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "harness/tensors/tensor.hpp"

/// Large tensors are walked in pieces that fit the cache, so no step needs a second copy.
namespace kg::harness {

inline constexpr std::int64_t kChunk = 4096;

/// Calls `visit(start, count)` for each piece of [begin, end).
template <typename Visit>
void for_each_chunk(std::int64_t begin, std::int64_t end, Visit visit) {
  for (std::int64_t start = begin; start < end; start += kChunk) {
    visit(start, static_cast<std::size_t>(std::min(kChunk, end - start)));
  }
}

/// Room for one piece.
template <typename T>
class Chunk {
 public:
  std::span<T> first(std::size_t count) { return std::span(values_).first(count); }
  std::span<T> read(const Tensor& tensor, std::int64_t start, std::size_t count) {
    read_elements<T>(tensor, start, first(count));
    return first(count);
  }

 private:
  std::array<T, kChunk> values_;
};

/// Calls `visit(value)` for each real number of the tensor.
template <typename Visit>
void for_each_value(const Tensor& tensor, Visit visit) {
  const Tensor real = as_real(tensor);
  Chunk<double> chunk;
  for_each_chunk(0, real.size(), [&](std::int64_t start, std::size_t count) {
    for (const double value : chunk.read(real, start, count)) visit(value);
  });
}

/// A tensor like `tensor`, of `change(value, index)` for each real number.
template <typename Change>
Tensor mapped(const Tensor& tensor, Change change) {
  const Tensor result = Tensor::allocate(tensor.dtype, tensor.shape);
  const Tensor from = as_real(tensor);
  const Tensor into = as_real(result);
  Chunk<double> chunk;
  for_each_chunk(0, from.size(), [&](std::int64_t start, std::size_t count) {
    const std::span<double> values = chunk.read(from, start, count);
    for (std::int64_t index = start; double& value : values) value = change(value, index++);
    write_elements<double>(into, start, values);
  });
  return restrided(result, tensor.strides);
}

}  // namespace kg::harness
