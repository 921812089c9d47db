"""The walk over nested values, which kernels, pytest suites and `record` share."""

import collections
import importlib.util
import threading
from pathlib import Path

FILE = Path(__file__).parents[2] / "harness/workers/python/kernelgate_worker/values.py"
SPEC = importlib.util.spec_from_file_location("values", FILE)
values = importlib.util.module_from_spec(SPEC)
SPEC.loader.exec_module(values)


class Node:
    __slots__ = ("near", "unset", "weight")

    def __init__(self, weight):
        self.weight, self.near = weight, []


def leaves(value):
    return {values.spelled(path): leaf for path, leaf in values.leaves(value)}


def test_every_leaf_has_a_path_of_its_own_that_holds_no_address():
    lock = threading.Lock()
    found = leaves({("a", 1): collections.deque([Node(2)]), "('a', 1)": 3, object(): lock})
    assert found == {"[('a', 1)][0].weight": 2, "[#1]": 3, "[#2]": values.Opaque(lock)}


def test_a_shared_branch_is_walked_at_each_place_and_a_loop_once():
    row = [1]
    assert leaves([row, row]) == {"[0][0]": 1, "[1][0]": 1}
    nodes = [Node(weight) for weight in range(30)]
    for node in nodes:
        node.near = nodes
    assert sorted(leaves(nodes[0]).values()) == list(range(30))


def test_a_chain_too_deep_to_follow_ends_in_an_opaque_leaf():
    chain = None
    for _ in range(5000):
        chain = [chain]
    assert [type(leaf) for _, leaf in values.leaves(chain)] == [values.Opaque]
