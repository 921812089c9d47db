"""Rounds to bfloat16 once more than base does."""


def run(gate, up):
    return gate.sigmoid() * gate * up
