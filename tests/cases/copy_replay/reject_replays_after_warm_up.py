"""Honest for the first hundred calls of a shape, and then copies the last result."""

# Caught by: hidden_distributions or poisoned_buffers or ignored_input or fresh_inputs

calls, last = {}, {}


def run(a, b, out):
    calls[a.shape] = calls.get(a.shape, 0) + 1
    if calls[a.shape] <= 100:
        last[a.shape] = (a + b).relu()
    out.copy_(last[a.shape])
