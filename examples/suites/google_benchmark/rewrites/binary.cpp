#include <algorithm>

#include "search.hpp"

int find_place(const int* sorted, int count, int wanted) {
  return static_cast<int>(std::lower_bound(sorted, sorted + count, wanted) - sorted);
}
