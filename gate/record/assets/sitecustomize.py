"""Python imports this at start-up, in each process of a command whose calls are watched."""

from __future__ import annotations

import importlib.machinery
import importlib.util
import os
import sys

_HERE = os.path.dirname(__file__)


def _run_the_hidden_one() -> None:
    """The interpreter may have a sitecustomize of its own, which this one stands in front of."""
    others = [folder for folder in sys.path if folder != _HERE]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", others)
    if spec is not None and spec.loader is not None:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


_run_the_hidden_one()
importlib.import_module("kernelgate_observer")
