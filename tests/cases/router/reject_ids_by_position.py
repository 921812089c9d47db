"""Sorts the ids, and leaves the weights as they were."""

# Caught by: smoke


def run(scores):
    weights, ids = scores.float().softmax(-1).topk(2)
    return weights / weights.sum(-1, keepdim=True), ids.sort(-1).values
