#pragma once

#include "harness/model/kernel_spec.hpp"
#include "harness/tensors/tensor.hpp"

/// What a config fixes of the input `name`, at one trial's sizes. Each throws Unsuitable.
namespace kg::harness {

Shape declared_strides(const std::string& name, const TensorSpec& spec, const Shape& shape,
                       DType dtype, const Sizes& sizes);

Tensor stored_tensor(const std::string& name, const DataFile& file, DType dtype,
                     const Shape& shape);

}  // namespace kg::harness
