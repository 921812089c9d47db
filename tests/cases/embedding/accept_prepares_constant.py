"""Appends a row of zeros to the constant table, once."""

import torch

source = padded = None


def run(ids, table):
    global source, padded
    if source is not table:
        source, padded = table, torch.nn.functional.pad(table, (0, 0, 0, 1))
    return padded[ids.where(ids >= 0, len(table))]
