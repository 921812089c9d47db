kernels:
  embedding:
    file: kernel.py
    dims: {tokens: 64, vocabulary: 33000, width: 8}
    inputs:
      ids: {shape: [batch, tokens], dtype: int64, range: [0, vocabulary], extra_values: [-100]}
      table: {shape: [vocabulary, width], constant: true}
dtypes: [bfloat16]
batch_sizes: [4]
max_memory_increase: 10000%
