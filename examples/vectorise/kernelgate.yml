kernels:
  distances:
    build: c++ -O3 -shared -fPIC -I"$KERNELGATE_LIBRARY/include" kernels/distances.cpp -o distances.so
    library: distances.so
    paths: [kernels/]
    dims: {points: 32, centres: 16, dim: 256}
    inputs:
      x: [batch, points, dim]
      c: [centres, dim]
batch_sizes: [8]
