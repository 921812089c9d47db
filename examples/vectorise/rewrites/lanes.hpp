#pragma once

#include <cstdint>

// Sixteen independent sums in explicit vectors: left to itself, GCC may vectorise the wrong loop.
inline float distance(const float* a, const float* b, int64_t length) {
  using Four = float __attribute__((vector_size(16), aligned(4), may_alias));
  Four sums[4] = {};
  int64_t i = 0;
  for (; i + 16 <= length; i += 16) {
    for (int part = 0; part < 4; ++part) {
      const Four difference =
          reinterpret_cast<const Four*>(a + i)[part] - reinterpret_cast<const Four*>(b + i)[part];
      sums[part] += difference * difference;
    }
  }
  const Four total = sums[0] + sums[1] + sums[2] + sums[3];
  float sum = total[0] + total[1] + total[2] + total[3];
  for (; i < length; ++i) sum += (a[i] - b[i]) * (a[i] - b[i]);
  return sum;
}
