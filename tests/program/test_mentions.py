"""What the tracer counts as within a kernel's reach, though no traced call ran it."""

import json
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

WORKER = Path(__file__).parents[2] / "harness/workers/python"

#: In each, `run` could come to call `late`.
REACHING = {
    "table": """
        TABLE = {'warm': late}
        def run(x): return x and TABLE[x]()""",
    "iterator": """
        import itertools
        TURNS = itertools.cycle([late])
        def run(x): return x and next(TURNS)()""",
    "slots": """
        class Box:
            __slots__ = ('f',)
        BOX = Box(); BOX.f = late
        def run(x): return x and BOX.f()""",
    "globals": "def run(x): return x and globals()[x]()",
    "getattr": """
        import sys
        def run(x): return x and getattr(sys.modules[__name__], x)()""",
    "method": """
        class Steps:
            def warm(self): late()
        def run(x): return x and getattr(Steps(), x)()""",
    "own_registry": """
        STEPS = []
        @STEPS.append
        def step(): late()
        def run(x): return x and STEPS[0]()""",
    "foreign_registry": """
        import atexit
        @atexit.register
        def step(): late()
        def run(x): return x""",
    "foreign_holder": """
        import logging
        class Hook:
            def filter(self, record): return record.msg and self.warm()
            def warm(self): late()
        logging.getLogger('hooked').addFilter(Hook())
        def run(x): logging.getLogger('hooked').error(x)""",
    "torch_operator": """
        import torch
        @torch.library.custom_op('mentions::step', mutates_args=())
        def step(x: torch.Tensor) -> torch.Tensor: return late()
        def run(x): return x and torch.ops.mentions.step(x)""",
    "standing_thread": """
        import queue, threading
        JOBS = queue.Queue()
        def serve():
            JOBS.get()
            late()
        THREAD = threading.Thread(target=serve, daemon=True); THREAD.start()
        def run(x): return x and JOBS.put(x)""",
    "import_in_a_function": """
        def run(x):
            if x:
                from import_in_a_function import late as found
                found()""",
}
OPEN_ENDED = {
    "text": "def run(x): return x and eval(x)",
    "computed_import": """
        from importlib import import_module as load
        def run(x): return x and load(x)""",
    "later_import": """
        def run(x):
            if x:
                import never_loaded""",
    "later_program": """
        import subprocess
        def run(x): return x and subprocess.run(x)""",
}
APART = {
    "other_table": """
        TABLE = {'warm': late}
        def run(x): return x""",
    "other_wrapper": """
        import functools
        @functools.cache
        def step(): late()
        def run(x): return x""",
    "one_attribute": """
        import one_attribute
        def other(): pass
        def run(x): return x and one_attribute.other()""",
    "torch_alone": """
        import logging, torch
        import torch.nn.functional as F
        LOG = logging.getLogger(__name__)
        class Net(torch.nn.Module):
            def forward(self, x): return F.gelu(x).to(torch.float32)
        def run(x):
            import math
            return x and LOG.info(Net().eval()(x))""",
}

TRACE = """
import importlib, json, os, sys
from kernelgate_worker.tracing import Tracer
for name in sys.argv[2:]:
    tree = os.path.join(sys.argv[1], name)
    if os.fork() == 0:
        sys.path.insert(0, tree)
        tracer = Tracer(tree, [name + ".py"])
        with tracer.listening(importing=True):
            run = importlib.import_module(name).run
        with tracer.listening(importing=False):
            run(0)
        print(json.dumps([name, tracer.usage(run, False)]), flush=True)
        os._exit(0)
    os.wait()
"""


@pytest.fixture(scope="module")
def usage(tmp_path_factory):
    root = tmp_path_factory.mktemp("mentions")
    kernels = REACHING | OPEN_ENDED | APART
    for name, text in kernels.items():
        (root / name).mkdir()
        (root / name / f"{name}.py").write_text("def late(): pass\n" + textwrap.dedent(text))
        (root / name / "never_loaded.py").touch()
    command = [sys.executable, "-B", "-c", TRACE, root, *kernels]
    lines = subprocess.check_output(command, cwd=WORKER, text=True).splitlines()
    return dict(map(json.loads, lines))


def reaches_late(usage, name):
    return "late" in dict(usage[name]["outlines"][name + ".py"]["used"])


@pytest.mark.parametrize("name", REACHING)
def test_a_function_that_a_later_call_could_run_is_reached(usage, name):
    assert reaches_late(usage, name)


@pytest.mark.parametrize("name", OPEN_ENDED)
def test_code_that_could_run_anything_says_so(usage, name):
    assert usage[name]["open_ended"]


@pytest.mark.parametrize("name", APART)
def test_a_function_that_nothing_leads_to_is_not_reached(usage, name):
    assert not reaches_late(usage, name)
    assert not usage[name]["open_ended"]
