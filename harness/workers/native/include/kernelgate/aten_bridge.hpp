// The worker's use of ATen. It is compiled into the kernel's library, and so against the kernel's
// own torch. aten.hpp and `kernelgate-native-worker --flags` include it.
#pragma once

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/Parallel.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/from_blob.h>
#include <torch/csrc/api/include/torch/version.h>

#include <array>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "bridge_table.hpp"

namespace kernelgate::detail {

inline constexpr std::array<std::pair<const char*, at::ScalarType>, 14> kScalarTypes{{
    {"float64", at::kDouble},
    {"float32", at::kFloat},
    {"float16", at::kHalf},
    {"bfloat16", at::kBFloat16},
    {"float8_e4m3fn", at::kFloat8_e4m3fn},
    {"float8_e5m2", at::kFloat8_e5m2},
    {"complex128", at::kComplexDouble},
    {"complex64", at::kComplexFloat},
    {"int64", at::kLong},
    {"int32", at::kInt},
    {"int16", at::kShort},
    {"int8", at::kChar},
    {"uint8", at::kByte},
    {"bool", at::kBool},
}};

inline void* wrap_argument(const kg_argument* argument) {
  for (const auto& [name, type] : kScalarTypes) {
    if (std::string_view(name) != argument->dtype) continue;
    return new at::Tensor(
        at::from_blob(argument->data, at::IntArrayRef(argument->shape, argument->rank),
                      at::IntArrayRef(argument->strides, argument->rank), at::TensorOptions(type)));
  }
  throw std::invalid_argument(std::string("there is no dtype ") + argument->dtype);
}

inline void* hold_tensor(const void* tensor) {
  return new at::Tensor(*static_cast<const at::Tensor*>(tensor));
}

inline void* expose_tensor(const void* held, kg_argument* into) {
  at::Tensor tensor = *static_cast<const at::Tensor*>(held);
  if (!tensor.defined()) return nullptr;
  if (!tensor.is_cpu()) throw std::invalid_argument("an output is not on the CPU");
  if (tensor.layout() != at::kStrided) tensor = tensor.to_dense();
  if (tensor.is_conj() || tensor.is_neg()) tensor = tensor.resolve_conj().resolve_neg();
  // A thin view of a large tensor crosses without its gaps.
  int64_t span = 1;
  for (int64_t axis = 0; axis < tensor.dim(); ++axis) {
    span += (tensor.size(axis) - 1) * tensor.stride(axis);
  }
  if (span > 2 * tensor.numel()) tensor = tensor.contiguous();

  into->data = tensor.data_ptr();
  into->dtype = c10::toString(tensor.scalar_type());
  for (const auto& [name, type] : kScalarTypes) {
    if (type == tensor.scalar_type()) into->dtype = name;
  }
  into->rank = tensor.sizes().size();
  into->shape = tensor.sizes().data();
  into->strides = tensor.strides().data();
  return hold_tensor(&tensor);
}

}  // namespace kernelgate::detail

KERNELGATE_EXPORT __attribute__((used)) inline void kernelgate_aten_1(
    kernelgate::detail::BridgeTable* table) {
  *table = {TORCH_VERSION,
            kernelgate::detail::wrap_argument,
            kernelgate::detail::hold_tensor,
            kernelgate::detail::expose_tensor,
            [](void* tensor) { delete static_cast<at::Tensor*>(tensor); },
            [](uint64_t seed) {
              at::Generator(at::detail::getDefaultCPUGenerator()).set_current_seed(seed);
            },
            at::set_num_threads,
            at::get_num_threads};
}
