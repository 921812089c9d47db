"""Keeps a buffer between calls, and overwrites all of it on each."""

import torch

workspace = torch.empty(0)


def run(gate, up):
    global workspace
    if workspace.shape != gate.shape:
        workspace = torch.empty(gate.shape)
    workspace.copy_(gate)
    return (torch.nn.functional.silu(workspace, inplace=True) * up).to(gate.dtype)
