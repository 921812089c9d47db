kernels:
  row_sum:
    build: nvcc -O3 -arch=native -shared -Xcompiler -fPIC kernels/row_sum.cu -o kernels/librow_sum.so
    file: kernels/row_sum.py
    reference: kernels/reference.py:run
    dims: {rows: 64, width: 16384}
    inputs:
      x: [batch, rows, width]
device: cuda
runtimes: [pytorch_eager, cuda_graphs]
batch_sizes: [4]
