#pragma once

#include <cstdint>

/// What a test can do to the fake driver, beside calling it as the real one.
extern "C" {
/// Queues a kernel that takes this long at the full clock. It starts after a launch's latency.
void fake_launch(std::uint64_t stream, std::uint64_t ns);
/// Drops the clock to where it was when the GPU was opened.
void fake_cool();
int cuCtxSynchronize();
int cuMemAlloc_v2(void** address, std::size_t size);
int cuMemFree_v2(void* address);
void fake_launch_untimed(int way);
int cuptiActivityDisable(int kind);
}
