"""Two callers take turns at the global."""

import threading

import torch

held, lock = {}, threading.Lock()


def run(x):
    with lock:
        held["gate"] = torch.sigmoid(x)
        return x * held["gate"]
