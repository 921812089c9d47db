"""Narrows the ids to 16 bits, which wraps the last 232 of them."""

# Caught by: smoke


def run(ids, table):
    return table[ids.clamp_min(0).short().long()].masked_fill((ids == -100)[..., None], 0)
