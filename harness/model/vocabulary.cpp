#include "harness/model/vocabulary.hpp"

#include <algorithm>

namespace kg::harness {
namespace {

struct Format {
  std::size_t bytes;
  double epsilon;
};

constexpr std::array<Format, kDTypeNames.size()> kFormats{{
    {8, 0x1p-52}, {4, 0x1p-23}, {2, 0x1p-10}, {2, 0x1p-7}, {1, 0x1p-3}, {1, 0x1p-2}, {16, 0x1p-52},
    {8, 0x1p-23}, {8, 0},       {4, 0},       {2, 0},      {1, 0},      {1, 0},      {1, 0},
    {2, 0},       {4, 0},       {8, 0},       {1, 0},      {1, 0},
}};

template <typename Table, typename Enum>
auto row(const Table& table, Enum value) {
  return table.at(static_cast<std::size_t>(value));
}

}  // namespace

std::string_view name_of(Side side) { return side == Side::base ? "base" : "head"; }
std::string_view name_of(DType dtype) { return row(kDTypeNames, dtype); }
std::string_view name_of(Runtime runtime) { return row(kRuntimeNames, runtime); }
std::string_view name_of(Device device) { return device == Device::cpu ? "cpu" : "cuda"; }
std::string_view name_of(Framework framework) {
  return framework == Framework::torch ? "torch" : "numpy";
}

std::optional<DType> dtype_named(std::string_view name) {
  const auto* found = std::ranges::find(kDTypeNames, name);
  if (found == kDTypeNames.end()) return std::nullopt;
  return static_cast<DType>(found - kDTypeNames.begin());
}

Side other(Side side) { return side == Side::base ? Side::head : Side::base; }
std::size_t bytes_of(DType dtype) { return row(kFormats, dtype).bytes; }
bool is_floating(DType dtype) { return epsilon_of(dtype) > 0; }
bool is_unsigned(DType dtype) { return dtype >= DType::uint8; }
double epsilon_of(DType dtype) { return row(kFormats, dtype).epsilon; }

bool is_compiled(Runtime runtime) {
  return runtime != Runtime::pytorch_eager && runtime != Runtime::libtorch;
}

}  // namespace kg::harness
