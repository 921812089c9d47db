suites:
  scale:
    build: cmake -B build -DCMAKE_BUILD_TYPE=Release && cmake --build build
    command: build/bench --devices 0
    format: nvbench
    device: cuda
    benchmark_files: [bench.cu]
