#include <nvbench/nvbench.cuh>

#include "scale.cuh"

static void bench_scale(nvbench::state& state) {
  const auto count = static_cast<int>(state.get_int64("Elements"));
  float* values = nullptr;
  NVBENCH_CUDA_CALL(cudaMalloc(&values, count * sizeof(float)));
  NVBENCH_CUDA_CALL(cudaMemset(values, 0, count * sizeof(float)));
  state.exec([&](nvbench::launch& launch) { scale(values, count, 2.0F, launch.get_stream()); });
  NVBENCH_CUDA_CALL(cudaFree(values));
}
NVBENCH_BENCH(bench_scale).set_name("scale").add_int64_power_of_two_axis("Elements", {18, 22});
