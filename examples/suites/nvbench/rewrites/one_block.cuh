#pragma once

__global__ void scale_kernel(float* values, int count, float factor) {
  for (int at = threadIdx.x; at < count; at += blockDim.x) values[at] *= factor;
}

inline void scale(float* values, int count, float factor, cudaStream_t stream) {
  scale_kernel<<<1, 256, 0, stream>>>(values, count, factor);
}
