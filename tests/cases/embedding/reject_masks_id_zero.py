"""Also treats the id 0 as padding."""

# Caught by: stability


def run(ids, table):
    return table[ids.clamp_min(0)].masked_fill((ids <= 0)[..., None], 0)
