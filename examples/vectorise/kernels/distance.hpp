#pragma once

#include <cstdint>

// Each addition waits for the one before, and the compiler may not reorder them.
inline float distance(const float* a, const float* b, int64_t length) {
  float sum = 0;
  for (int64_t i = 0; i < length; ++i) sum += (a[i] - b[i]) * (a[i] - b[i]);
  return sum;
}
