"""Its backward pass subtracts a rounded sum from each logit."""


def run(x, weight, labels):
    logits = x @ weight.T
    picked = logits.gather(1, labels.clamp_min(0)[:, None])[:, 0]
    return ((logits.logsumexp(-1) - picked) * (labels >= 0)).sum()
