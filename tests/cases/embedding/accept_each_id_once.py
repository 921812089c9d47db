"""Looks up each distinct id once, so its work depends on the values."""


def run(ids, table):
    distinct, where = ids.unique(return_inverse=True)
    rows = table[distinct.clamp_min(0)]
    rows[distinct < 0] = 0
    return rows[where]
