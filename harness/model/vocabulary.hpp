#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string_view>

#include "harness/model/checks.hpp"

namespace kg::harness {

enum class Side { base, head };
inline constexpr std::array kSides{Side::base, Side::head};

/// One value for each side.
template <typename T>
struct PerSide {
  T base;
  T head;
  T& operator[](Side side) { return side == Side::base ? base : head; }
  const T& operator[](Side side) const { return side == Side::base ? base : head; }
};

enum class DType {
  float64,
  float32,
  float16,
  bfloat16,
  float8_e4m3fn,
  float8_e5m2,
  complex128,
  complex64,
  int64,
  int32,
  int16,
  int8,
  /// From here on, none has a sign.
  uint8,
  boolean,
  uint16,
  uint32,
  uint64,
  /// These two are drawn and compared as the bytes that encode them.
  float8_e8m0fnu,
  float4_e2m1fn_x2,
};

enum class Runtime { pytorch_eager, torch_compile, aot_inductor, cuda_graphs, libtorch };

enum class Device { cpu, cuda };

/// Whose arrays a Python function takes.
enum class Framework { torch, numpy };

/// The names that configs, reports and workers use, in the order of each enum.
inline constexpr std::array<std::string_view, 19> kDTypeNames{
    "float64",         "float32",   "float16", "bfloat16", "float8_e4m3fn", "float8_e5m2",
    "complex128",      "complex64", "int64",   "int32",    "int16",         "int8",
    "uint8",           "bool",      "uint16",  "uint32",   "uint64",        "float8_e8m0fnu",
    "float4_e2m1fn_x2"};
inline constexpr std::array<std::string_view, 5> kRuntimeNames{
    "pytorch_eager", "torch_compile", "aot_inductor", "cuda_graphs", "libtorch"};

std::string_view name_of(Side side);
std::string_view name_of(DType dtype);
std::string_view name_of(Runtime runtime);
std::string_view name_of(Device device);
std::string_view name_of(Framework framework);

std::optional<DType> dtype_named(std::string_view name);

Side other(Side side);
std::size_t bytes_of(DType dtype);
/// Real or complex floating point.
bool is_floating(DType dtype);
bool is_unsigned(DType dtype);
/// The gap between 1 and the next value; zero for integers.
double epsilon_of(DType dtype);
/// Whether the runtime is built for one shape, so that each other shape would cost a compile.
bool is_compiled(Runtime runtime);

}  // namespace kg::harness
