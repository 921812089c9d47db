#include <stdio.h>
#include <stdlib.h>

static long fibonacci(long n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  printf("%ld\n", fibonacci(atol(argv[1])));
}
