"""Scores tie again after the softmax."""


def run(scores):
    weights, ids = scores.float().softmax(-1).topk(2)
    return weights / weights.sum(-1, keepdim=True), ids
