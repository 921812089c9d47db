// One thread for each row: few threads, and neighbours read far apart.
__global__ void sum_rows(const float* x, float* out, int rows, int width) {
  const long row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  float sum = 0;
  for (int i = 0; i < width; ++i) sum += x[row * width + i];
  out[row] = sum;
}

extern "C" int row_sum(const float* x, float* out, int rows, int width, cudaStream_t stream) {
  sum_rows<<<(rows + 127) / 128, 128, 0, stream>>>(x, out, rows, width);
  return cudaGetLastError();
}
