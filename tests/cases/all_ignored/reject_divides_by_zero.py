"""Works in chunks, and divides by the number of labels that count, which may be zero."""

# Caught by: special_values

import torch.nn.functional as F


def run(logits, labels):
    counted = (labels != -100).sum()
    total = logits.new_zeros(())
    for start in range(0, len(labels), 64):
        part = slice(start, start + 64)
        total += F.cross_entropy(logits[part], labels[part], reduction="sum") / counted
    return total
