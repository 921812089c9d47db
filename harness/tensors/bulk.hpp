#pragma once

#include <cstddef>
#include <functional>

/// One core cannot use all of the memory's bandwidth, so large tensors are shared among a few.
/// Every thread has ended on return: the judge stays idle while a clock runs.
namespace kg::harness {

/// Calls `work(start, count)` for each piece of [0, size), in any order. The pieces do not depend
/// on the number of cores.
void for_each_piece(std::size_t size, const std::function<void(std::size_t, std::size_t)>& work);

void copy_bytes(std::byte* into, const std::byte* from, std::size_t size);
bool same_bytes(const std::byte* left, const std::byte* right, std::size_t size);

}  // namespace kg::harness
