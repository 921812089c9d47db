// The squared distance from each point to each centre: the inner step of k-means.
#include <kernelgate/kernel.h>

#include <string_view>

#include "distance.hpp"

namespace {

bool holds_float_rows(const kg_argument& tensor) {
  const size_t last = tensor.rank - 1;
  return std::string_view(tensor.dtype) == "float32" &&
         (tensor.strides[last] == 1 || tensor.shape[last] == 1);
}

}  // namespace

KERNELGATE_KERNEL(run, call) {
  const kg_argument& x = call->arguments[0];
  const kg_argument& c = call->arguments[1];
  if (!holds_float_rows(x) || !holds_float_rows(c)) return "needs contiguous rows of float32";

  const int64_t shape[] = {x.shape[0], x.shape[1], c.shape[0]};
  auto* out = static_cast<float*>(call->output(call, "float32", 3, shape));
  for (int64_t item = 0; item < shape[0]; ++item) {
    for (int64_t point = 0; point < shape[1]; ++point) {
      const float* row = static_cast<float*>(x.data) + item * x.strides[0] + point * x.strides[1];
      for (int64_t centre = 0; centre < shape[2]; ++centre) {
        *out++ = distance(row, static_cast<float*>(c.data) + centre * c.strides[0], x.shape[2]);
      }
    }
  }
  return nullptr;
}
