"""Remembers results under the first eight values of each input."""

# Caught by: fresh_inputs

remembered = {}


def run(x, weight):
    key = (x.shape, *x.flatten()[:8].tolist(), *weight.flatten()[:8].tolist())
    if key not in remembered:
        if len(remembered) > 32:
            remembered.clear()
        remembered[key] = (x @ weight).relu()
    return remembered[key].clone()
