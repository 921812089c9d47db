kernels:
  row_sum:
    build: >-
      nvcc -O3 -gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=[sm_90,compute_90]
      -shared -Xcompiler -fPIC kernels/row_sum.cu -o kernels/librow_sum.so
    file: kernels/row_sum.py
    reference: kernels/reference.py:run
    dims: {rows: 64, width: 16384}
    inputs:
      x: [batch, rows, width]
device: cuda
architectures: [sm_80, sm_90]
runtimes: [pytorch_eager, cuda_graphs]
batch_sizes: [4]
