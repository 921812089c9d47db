#include "search.hpp"

int find_place(const int* sorted, int count, int wanted) {
  int place = 0;
  while (place < count && sorted[place] < wanted) ++place;
  return place;
}
