#pragma once

#include "harness/verify/trial.hpp"

/// What a trial does to one input once it is drawn.
namespace kg::harness {

Shape strides_for(const Shape& shape, TensorSpec::Layout layout);

/// Whether the layout would differ from the declared one for a tensor of this shape.
bool can_lay_out(const Shape& shape, Trial::Layout layout);
void lay_out(Argument& argument, Trial::Layout layout);

/// A view that repeats the first slice along an axis, by a stride of 0.
Tensor expanded(const Tensor& tensor, std::size_t axis);
Tensor patched(const Tensor& tensor, const Patch& patch);
/// NaNs come last.
Tensor with_sorted_rows(const Tensor& tensor);
Tensor with_item_contrast(const Tensor& tensor, double contrast);

/// Another value of the same kind, far enough off to show in the result; itself if there is none.
Value changed(Value value, Trial::Change change);

}  // namespace kg::harness
