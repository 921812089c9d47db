#include <algorithm>
#include <array>
#include <cstring>
#include <stdexcept>

#include "harness/tensors/convert.hpp"
#include "harness/tensors/tensor.hpp"

namespace kg::harness {
namespace {

/// An axis of both tensors. Its steps are in bytes.
struct CopyAxis {
  std::int64_t length;
  std::int64_t into_step;
  std::int64_t from_step;
};

/// Two axes, which are walked by one plain loop.
struct CopyPlane {
  CopyAxis rows;
  CopyAxis columns;
};

template <std::size_t kBytes>
void move_sized(std::byte* into, const std::byte* from, const CopyPlane plane) {
  const auto [rows, columns] = plane;
  const bool dense = columns.into_step == kBytes && columns.from_step == kBytes;
  for (std::int64_t row = 0; row < rows.length; ++row) {
    if (dense) {
      std::memcpy(into, from, static_cast<std::size_t>(columns.length) * kBytes);
    } else {
#pragma GCC unroll 4
      for (std::int64_t column = 0; column < columns.length; ++column) {
        std::memcpy(into + column * columns.into_step, from + column * columns.from_step, kBytes);
      }
    }
    into += rows.into_step;
    from += rows.from_step;
  }
}

void move_plane(std::byte* into, const std::byte* from, const CopyPlane& plane, DType dtype) {
  const std::size_t bytes = bytes_of(dtype);
  if (bytes == 1) move_sized<1>(into, from, plane);
  if (bytes == 2) move_sized<2>(into, from, plane);
  if (bytes == 4) move_sized<4>(into, from, plane);
  if (bytes == 8) move_sized<8>(into, from, plane);
  if (bytes == 16) move_sized<16>(into, from, plane);
}

class StridedCopy {
 public:
  StridedCopy(const Tensor& into, const Tensor& from)
      : into_type_(into.dtype),
        from_type_(from.dtype),
        into_bytes_(static_cast<std::int64_t>(bytes_of(into.dtype))),
        from_bytes_(static_cast<std::int64_t>(bytes_of(from.dtype))) {
    std::vector<CopyAxis> given;
    for (std::size_t axis = 0; axis < into.shape.size(); ++axis) {
      if (into.shape[axis] == 1) continue;
      given.push_back(
          {into.shape[axis], into.strides[axis] * into_bytes_, from.strides[axis] * from_bytes_});
    }
    std::ranges::sort(given, {}, &CopyAxis::into_step);
    for (const CopyAxis& axis : given) add(axis);
    while (axes_.size() < 2) axes_.push_back({1, into_bytes_, from_bytes_});
    // In a transposition, the plane holds the axis along which each tensor is densest.
    const auto densest = std::ranges::min_element(axes_, {}, &CopyAxis::from_step);
    transposes_ = densest != axes_.begin() && densest->length > 1;
    if (transposes_) std::iter_swap(densest, axes_.begin() + 1);
  }

  void run(std::byte* into, const std::byte* from) const { walk(into, from, axes_.size() - 1); }

 private:
  /// The most elements in a tile, which stays in the cache.
  static constexpr std::int64_t kTile = 4096;
  static constexpr std::int64_t kTileSide = 64;
  using TileBuffer = std::array<std::byte, kTile * 16>;

  /// An axis that continues the last in both tensors becomes part of it.
  void add(const CopyAxis& axis) {
    if (!axes_.empty() && axis.into_step == axes_.back().into_step * axes_.back().length &&
        axis.from_step == axes_.back().from_step * axes_.back().length) {
      axes_.back().length *= axis.length;
    } else {
      axes_.push_back(axis);
    }
  }

  // NOLINTNEXTLINE(misc-no-recursion): as deep as the tensor has axes
  void walk(std::byte* into, const std::byte* from, std::size_t axis) const {
    if (axis == 1) {
      copy_plane(into, from);
      return;
    }
    for (std::int64_t at = 0; at < axes_[axis].length; ++at) {
      walk(into + at * axes_[axis].into_step, from + at * axes_[axis].from_step, axis - 1);
    }
  }

  void copy_plane(std::byte* into, const std::byte* from) const {
    const CopyAxis& columns = axes_[0];
    const CopyAxis& rows = axes_[1];
    if (columns.into_step == into_bytes_ && columns.from_step == from_bytes_ &&
        columns.length >= kTileSide / 2) {
      for (std::int64_t row = 0; row < rows.length; ++row) {
        convert_elements(into + row * rows.into_step, into_type_, from + row * rows.from_step,
                         from_type_, static_cast<std::size_t>(columns.length));
      }
      return;
    }
    const std::int64_t width = std::min(columns.length, transposes_ ? kTileSide : kTile);
    const std::int64_t height = kTile / width;
    CopyPlane tile{rows, columns};
    for (std::int64_t row = 0; row < rows.length; row += height) {
      tile.rows.length = std::min(height, rows.length - row);
      for (std::int64_t column = 0; column < columns.length; column += width) {
        tile.columns.length = std::min(width, columns.length - column);
        copy_tile(into + row * rows.into_step + column * columns.into_step,
                  from + row * rows.from_step + column * columns.from_step, tile);
      }
    }
  }

  /// Gathers, converts and scatters. Rows that lie a power of two apart evict each other from the
  /// cache, so a transposition goes through the buffer too, and visits each row once.
  void copy_tile(std::byte* into, const std::byte* from, const CopyPlane& tile) const {
    const auto [rows, columns] = tile;
    const bool by_columns = transposes_ && std::min(rows.length, columns.length) >= kTileSide / 4;
    if (into_type_ == from_type_ && !by_columns) {
      move_plane(into, from, tile, into_type_);
      return;
    }
    // In elements of the buffers.
    const std::int64_t row_step = by_columns ? 1 : columns.length;
    const std::int64_t column_step = by_columns ? rows.length : 1;
    alignas(64) TileBuffer gathered;
    alignas(64) TileBuffer changed;
    CopyPlane gather{{rows.length, row_step * from_bytes_, rows.from_step},
                     {columns.length, column_step * from_bytes_, columns.from_step}};
    if (by_columns) std::swap(gather.rows, gather.columns);
    move_plane(gathered.data(), from, gather, from_type_);
    if (into_type_ != from_type_) {
      convert_elements(changed.data(), into_type_, gathered.data(), from_type_,
                       static_cast<std::size_t>(rows.length * columns.length));
    }
    move_plane(into, into_type_ == from_type_ ? gathered.data() : changed.data(),
               {{rows.length, rows.into_step, row_step * into_bytes_},
                {columns.length, columns.into_step, column_step * into_bytes_}},
               into_type_);
  }

  DType into_type_;
  DType from_type_;
  std::int64_t into_bytes_;
  std::int64_t from_bytes_;
  /// The innermost first.
  std::vector<CopyAxis> axes_;
  bool transposes_ = false;
};

}  // namespace

void copy_into(const Tensor& into, const Tensor& from) {
  if (into.shape != from.shape) {
    throw std::invalid_argument("cannot copy " + describe(from) + " into " + describe(into));
  }
  if (into.size() > 0) StridedCopy(into, from).run(into.data.get(), from.data.get());
}

}  // namespace kg::harness
