"""What the worker counts of a call, by which trials are sized."""

import json
import subprocess
import sys
from pathlib import Path

WORKER = Path(__file__).parents[2] / "harness/workers/python"

COUNT = """
import json, torch
from kernelgate_worker.counting import Counter
a, b = torch.ones(4, 8), torch.ones(8, 16)
def loop():
    for _ in range(1000):
        pass
calls = {
    "product": lambda: a @ b,
    "views": lambda: torch.empty_like(a[0].contiguous()[:2].view(2)),
    "loop": loop,
    "temporary": lambda: len(bytearray(3 << 20)),
}
counters = {name: Counter() for name in calls}
for name, call in calls.items():
    counters[name].run(call)
print(json.dumps({name: counter.counts for name, counter in counters.items()}))
"""


def test_products_bytes_and_lines_are_counted():
    counts = json.loads(subprocess.check_output([sys.executable, "-B", "-c", COUNT], cwd=WORKER))
    assert counts["product"]["products"] == 4 * 8 * 16
    assert counts["product"]["bytes"] == 4 * (4 * 8 + 8 * 16 + 4 * 16)
    assert counts["product"]["operations"] == 1
    assert counts["views"]["bytes"] == 0
    assert 2000 <= counts["loop"]["lines"] < 2010
    assert counts["temporary"]["bytes"] == 6 << 20
