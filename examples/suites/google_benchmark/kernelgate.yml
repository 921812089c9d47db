suites:
  search:
    build: c++ -O2 bench.cpp search.cpp -o bench -lbenchmark -pthread
    command: ./bench
    format: google_benchmark
    benchmark_files: [bench.cpp]
    threads: 1
