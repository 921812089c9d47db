"""Of equal probabilities, the lower id wins."""


def run(scores):
    weights, ids = scores.float().softmax(-1).sort(dim=-1, descending=True, stable=True)
    return weights[:, :2] / weights[:, :2].sum(-1, keepdim=True), ids[:, :2].contiguous()
