#include <stdio.h>
#include <stdlib.h>

static long fibonacci(long n) {
  long now = 0, next = 1;
  for (; n > 0; --n) {
    next += now;
    now = next - now;
  }
  return now;
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  printf("%ld\n", fibonacci(atol(argv[1])));
}
