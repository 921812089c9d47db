#pragma once

/// The place of the first value that is not below `wanted`.
int find_place(const int* sorted, int count, int wanted);
