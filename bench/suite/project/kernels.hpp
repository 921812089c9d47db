#pragma once

#include <cstdint>
#include <span>

/// Each does `passes` times the same work on `data`, with `spare` to write in.
using Kernel = std::uint64_t(std::span<const std::uint32_t> data, std::span<std::uint32_t> spare,
                             int passes);

Kernel sum, dot, copy, prefix, histogram, hash, search, sort, gather, allocate;
