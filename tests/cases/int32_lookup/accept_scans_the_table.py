"""It reads the whole table, so it must never be given a vast one."""


def run(table, ids):
    return (table * 1).index_select(0, ids)
