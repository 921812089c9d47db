"""With nothing to pad it returns the input itself, so a write to the result changes the input."""

# Caught by: side_effects

import torch.nn.functional as F


def run(x):
    missing = -x.shape[-1] % 64
    return F.pad(x, (0, missing)) if missing else x
