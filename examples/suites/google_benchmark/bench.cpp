#include <benchmark/benchmark.h>

#include <numeric>
#include <vector>

#include "search.hpp"

static void BM_Find(benchmark::State& state) {
  const int count = static_cast<int>(state.range(0));
  std::vector<int> sorted(count);
  std::iota(sorted.begin(), sorted.end(), 0);
  int place = 0;
  for (auto _ : state)
    benchmark::DoNotOptimize(place = find_place(sorted.data(), count, count / 2));
  if (place != count / 2) state.SkipWithError("found the wrong place");
}
BENCHMARK(BM_Find)->Arg(1000)->Arg(10000);

BENCHMARK_MAIN();
