#pragma once

__global__ void scale_kernel(float* values, int count, float factor) {
  const int at = blockIdx.x * blockDim.x + threadIdx.x;
  if (at < count) values[at] *= factor;
}

inline void scale(float* values, int count, float factor, cudaStream_t stream) {
  scale_kernel<<<(count + 255) / 256, 256, 0, stream>>>(values, count, factor);
}
