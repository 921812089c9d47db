#include <cub/block/block_reduce.cuh>

constexpr int kThreads = 256;

// One block for each row, whose threads read side by side.
__global__ void sum_rows(const float* x, float* out, int width) {
  const long row = blockIdx.x;
  float sum = 0;
  for (int i = threadIdx.x; i < width; i += kThreads) sum += x[row * width + i];
  using Reduce = cub::BlockReduce<float, kThreads>;
  __shared__ Reduce::TempStorage storage;
  sum = Reduce(storage).Sum(sum);
  if (threadIdx.x == 0) out[row] = sum;
}

extern "C" int row_sum(const float* x, float* out, int rows, int width, cudaStream_t stream) {
  sum_rows<<<rows, kThreads, 0, stream>>>(x, out, width);
  return cudaGetLastError();
}
