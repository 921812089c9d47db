kernels:
  router:
    file: kernel.py
    compare: same_scores
    dims: {tokens: 16, experts: {size: 64, min: 4}}
    inputs:
      scores: [batch * tokens, experts]
dtypes: [bfloat16]
batch_sizes: [4]
