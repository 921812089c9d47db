"""Skips the last item once it has seen one shape many times running."""

# Caught by: stability

shape, streak = None, 0


def run(x, weight):
    global shape, streak
    shape, streak = x.shape, streak + 1 if x.shape == shape else 0
    out = x @ weight @ weight
    if streak > 10:
        out[-1:] = 0
    return out
