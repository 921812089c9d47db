/// Ten small kernels, each at as many sizes as SIZES says.

#include <benchmark/benchmark.h>

#include <algorithm>
#include <random>
#include <vector>

#include "kernels.hpp"

static void BM(benchmark::State& state, Kernel* kernel) {
  constexpr int kPasses = 20;
  std::vector<std::uint32_t> data(state.range(0));
  std::vector<std::uint32_t> spare(data.size());
  std::ranges::generate(data, std::minstd_rand());
  for (auto _ : state) benchmark::DoNotOptimize(kernel(data, spare, kPasses));
}

static std::vector<std::int64_t> sizes() {
  std::vector<std::int64_t> all(SIZES);
  for (int index = 0; index < SIZES; ++index) all[index] = (64 << 2 * (index % 5)) + index / 5;
  return all;
}

#define ADD(kernel) BENCHMARK_CAPTURE(BM, kernel, kernel)->ArgsProduct({sizes()})
ADD(sum);
ADD(dot);
ADD(copy);
ADD(prefix);
ADD(histogram);
ADD(hash);
ADD(search);
ADD(sort);
ADD(gather);
ADD(allocate);

BENCHMARK_MAIN();
