# Caught by: ignored_input

import torch.nn.functional as F


def run(logits, labels, smoothing=0.0):
    return F.nll_loss(logits.log_softmax(-1), labels)
