"""A table look-up in which the id -100 gives zeros."""


def run(ids, table):
    return table[ids.clamp_min(0)].masked_fill((ids == -100)[..., None], 0)
