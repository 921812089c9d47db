kernels:
  rnn:
    file: kernel.py
dtypes: [bfloat16]
