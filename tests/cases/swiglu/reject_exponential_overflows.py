"""Gives NaN for a gate above 88."""

# Caught by: stability


def run(gate, up):
    grown = gate.float().exp()
    return (gate * (grown / (1 + grown)) * up).to(gate.dtype)
