#include "harness/verify/variations.hpp"

#include <numeric>

#include "harness/tensors/chunks.hpp"

namespace kg::harness {
namespace {

/// In elements. A multiple of this keeps whatever alignment a dense tensor has.
constexpr std::int64_t kAlignedGap = 256;

/// The strides of a dense tensor whose axes lie in memory in this order, outermost first.
Shape strides_in_order(const Shape& shape, const std::vector<std::size_t>& order) {
  Shape strides(shape.size());
  std::int64_t stride = 1;
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    strides[*axis] = stride;
    stride *= std::max<std::int64_t>(shape[*axis], 1);
  }
  return strides;
}

/// The first axis that has a second index.
std::size_t outer_axis(const Shape& shape) {
  return static_cast<std::size_t>(
      std::ranges::find_if(shape, [](std::int64_t length) { return length > 1; }) - shape.begin());
}

}  // namespace

Shape strides_for(const Shape& shape, TensorSpec::Layout layout) {
  std::vector<std::size_t> order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  if (shape.size() >= 2 && layout == TensorSpec::Layout::transposed) {
    std::swap(order.end()[-2], order.back());
  } else if (shape.size() >= 2 && layout == TensorSpec::Layout::channels_last) {
    std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  }
  return strides_in_order(shape, order);
}

bool can_lay_out(const Shape& shape, Trial::Layout layout) {
  switch (layout) {
    case Trial::Layout::transposed:
    case Trial::Layout::row_gaps:
      return shape.size() >= 2;
    case Trial::Layout::channels_last:
      return shape.size() == 4 || shape.size() == 5;
    case Trial::Layout::far:
      return outer_axis(shape) + 1 < shape.size();
    default:
      return !shape.empty();
  }
}

void lay_out(Argument& argument, Trial::Layout layout) {
  const Tensor tensor = *argument.tensor();
  const Shape& shape = tensor.shape;
  if (!can_lay_out(shape, layout)) return;
  Shape strides = contiguous_strides(shape);
  switch (layout) {
    case Trial::Layout::declared:
      return;
    case Trial::Layout::transposed:
      if (tensor.is_contiguous()) strides = strides_for(shape, TensorSpec::Layout::transposed);
      break;
    case Trial::Layout::channels_last:
      strides = strides_for(shape, TensorSpec::Layout::channels_last);
      break;
    case Trial::Layout::strided:
      for (std::int64_t& stride : strides) stride *= 2;
      break;
    case Trial::Layout::row_gaps:
      // As one of three slices of a fused projection has.
      for (std::int64_t& stride : std::span(strides).first(shape.size() - 1)) stride *= 3;
      break;
    case Trial::Layout::offset:
    case Trial::Layout::unaligned:
      argument.lead = layout == Trial::Layout::offset ? kAlignedGap : 1;
      return;
    case Trial::Layout::far: {
      const std::size_t axis = outer_axis(shape);
      const std::int64_t least = (std::int64_t{1} << 31) / (shape[axis] - 1);
      argument.far_strides = strides;
      argument.far_strides[axis] = std::max(strides[axis], (least / kAlignedGap + 1) * kAlignedGap);
      break;
    }
  }
  argument.held = restrided(tensor, strides);
}

Tensor expanded(const Tensor& tensor, std::size_t axis) {
  Tensor view = contiguous(tensor);
  if (axis < view.strides.size()) view.strides[axis] = 0;
  return view;
}

Tensor patched(const Tensor& tensor, const Patch& patch) {
  const Shape shape = as_real(tensor).shape;
  if (tensor.shape.empty()) return mapped(tensor, [&](auto...) { return patch.value; });
  const std::size_t last = tensor.shape.size() - 1;
  const std::size_t axis =
      patch.part == Patch::Part::last_slice ? std::min(patch.axis, last) : last;
  const std::int64_t stride = contiguous_strides(shape)[axis];
  return mapped(tensor, [&](double value, std::int64_t index) {
    const std::int64_t at = index / stride % shape[axis];
    const std::array inside{true, 2 * at < shape[axis], 2 * at >= shape[axis],
                            at + 1 == shape[axis]};
    return inside.at(static_cast<std::size_t>(patch.part)) ? patch.value : value;
  });
}

Tensor with_sorted_rows(const Tensor& tensor) {
  if (tensor.shape.empty() || tensor.size() == 0) return tensor;
  std::vector<double> values(as_real(tensor).size());
  read_elements<double>(as_real(tensor), 0, values);
  const std::int64_t length = as_real(tensor).shape.back();
  for (auto row = values.begin(); row != values.end(); row += length) {
    std::sort(row,
              std::partition(row, row + length, [](double value) { return !std::isnan(value); }));
  }
  return mapped(tensor, [&](double, std::int64_t index) { return values[index]; });
}

Tensor with_item_contrast(const Tensor& tensor, double contrast) {
  if (tensor.shape.size() < 2 || tensor.size() == 0) return tensor;
  const std::int64_t item = as_real(tensor).size() / tensor.shape.front();
  return mapped(tensor, [&](double value, std::int64_t index) {
    return index / item % 2 == 1 ? value * contrast : value;
  });
}

Value changed(Value value, Trial::Change change) {
  if (change == Trial::Change::halved) {
    if (auto* whole = std::get_if<std::int64_t>(&value.held)) *whole /= 2;
    return value;
  }
  const bool zeroed = change == Trial::Change::zeroed;
  if (auto* flag = std::get_if<bool>(&value.held); flag != nullptr && !zeroed) *flag = !*flag;
  if (auto* real = std::get_if<double>(&value.held); real != nullptr && std::isfinite(*real)) {
    const double other = *real == 0 ? 0.125 : *real * (std::abs(*real) < 1e-3 ? 1000 : 0.5);
    *real = zeroed ? 0 : other;
  }
  if (auto* whole = std::get_if<std::int64_t>(&value.held); whole != nullptr && *whole >= 0) {
    *whole = zeroed ? 0 : std::max<std::int64_t>(2 * *whole, 1);
  }
  return value;
}

}  // namespace kg::harness
