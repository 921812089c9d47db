#include "harness/verify/declared_tensors.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "harness/model/fault.hpp"
#include "harness/verify/variations.hpp"

namespace kg::harness {

Shape declared_strides(const std::string& name, const TensorSpec& spec, const Shape& shape,
                       DType dtype, const Sizes& sizes) {
  if (spec.layout) return strides_for(shape, *spec.layout);
  if (spec.strides.empty() || std::ranges::count(shape, 0) > 0) return contiguous_strides(shape);
  Shape strides;
  std::vector<std::pair<double, double>> axes;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    strides.push_back(spec.strides.at(axis).whole(sizes));
    if (shape[axis] > 1 || strides.back() < 0) axes.emplace_back(strides.back(), shape[axis]);
  }
  std::ranges::sort(axes);
  double span = 1;
  for (const auto& [stride, length] : axes) {
    if (stride < span) throw Unsuitable("the strides of `" + name + "` would make it overlap");
    span += stride * (length - 1);
  }
  if (span * static_cast<double>(bytes_of(dtype)) > static_cast<double>(kMaxInputBytes)) {
    throw Unsuitable("the strides of `" + name + "` would make it too large");
  }
  return strides;
}

Tensor stored_tensor(const std::string& name, const DataFile& file, DType dtype,
                     const Shape& shape) {
  Tensor tensor = Tensor::allocate(dtype, shape);
  if (!file.stored || std::cmp_not_equal(tensor.size(), file.stored->values.size())) {
    throw Unsuitable("the `data` of `" + name + "` would not fill its shape");
  }
  // A narrower integer is the first bytes of a wider one.
  static_assert(std::endian::native == std::endian::little);
  const std::size_t width = bytes_of(dtype);
  for (std::byte* next = tensor.data.get(); const std::int64_t value : file.stored->values) {
    std::memcpy(next, &value, width);
    next += width;
  }
  return tensor;
}

}  // namespace kg::harness
