// Makes an ordinary function of at::Tensor a native kernel:
//
//   at::Tensor scale(const at::Tensor& x, double factor) { return x * factor; }
//   KERNELGATE_ATEN_KERNEL(run, scale)
#pragma once

#include <ATen/core/Tensor.h>

#include <optional>
#include <stdexcept>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "aten_bridge.hpp"
#include "kernel.h"

namespace kernelgate::detail {

template <typename T>
inline constexpr bool kIsOptional = false;
template <typename T>
inline constexpr bool kIsOptional<std::optional<T>> = true;

template <typename T>
T read(const kg_argument& argument) {
  const auto require = [&](bool holds, const char* kind) {
    if (!holds) throw std::invalid_argument(std::string(argument.name) + " must be " + kind);
  };
  if constexpr (kIsOptional<T>) {
    return argument.kind == KG_NONE ? T() : T(read<typename T::value_type>(argument));
  } else if constexpr (std::is_same_v<T, at::Tensor>) {
    require(argument.kind == KG_TENSOR, "a tensor");
    if (argument.aten == nullptr) {
      throw std::logic_error("the library must export kernelgate_aten_1");
    }
    return *static_cast<const at::Tensor*>(argument.aten);
  } else if constexpr (std::is_integral_v<T>) {
    require(argument.kind == KG_INTEGER, "a whole number");
    return static_cast<T>(argument.integer);
  } else if constexpr (std::is_floating_point_v<T>) {
    require(argument.kind == KG_INTEGER || argument.kind == KG_REAL, "a number");
    return static_cast<T>(argument.real);
  } else {
    require(argument.kind == KG_TEXT, "a text");
    return T(argument.text);
  }
}

inline void give(kg_call* call, const at::Tensor& tensor) { call->output_aten(call, &tensor); }

inline void give(kg_call* call, const std::vector<at::Tensor>& tensors) {
  for (const at::Tensor& tensor : tensors) give(call, tensor);
}

template <typename... Parts>
void give(kg_call* call, const std::tuple<Parts...>& parts) {
  std::apply([&](const auto&... part) { (give(call, part), ...); }, parts);
}

template <typename Result, typename... Parameters>
void invoke(kg_call* call, Result (*function)(Parameters...)) {
  if (call->count != sizeof...(Parameters)) {
    throw std::invalid_argument("the function takes " + std::to_string(sizeof...(Parameters)) +
                                " arguments, and `inputs:` lists " + std::to_string(call->count));
  }
  [[maybe_unused]] const kg_argument* next = call->arguments;
  // Braces evaluate in order.
  std::tuple<std::decay_t<Parameters>...> arguments{read<std::decay_t<Parameters>>(*next++)...};
  if constexpr (std::is_void_v<Result>) {
    std::apply(function, arguments);
  } else {
    give(call, std::apply(function, arguments));
  }
}

}  // namespace kernelgate::detail

#define KERNELGATE_ATEN_KERNEL(name, function)     \
  KERNELGATE_KERNEL(name, call) {                  \
    ::kernelgate::detail::invoke(call, &function); \
    return nullptr;                                \
  }
