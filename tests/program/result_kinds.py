"""A pytest suite with many kinds of result. With `slip=1`, most are wrong and some only differ."""

import re

KINDS = """
    import array, collections, datetime, decimal, io, os, threading
    import numpy as np
    SLIP = {slip}
    CALLS = collections.Counter()

    class Fit:
        def __init__(self, weights):
            self.weights = weights
        def step(self):
            self.weights += 1 + SLIP

    class Cached:
        def __init__(self):
            self.total, self._cache = 1.5, {{1: 2}} if SLIP else None

    def rows(): return [(at, Fit(at + SLIP * (at == 2999) + 0.5)) for at in range(3000)]
    def ring():
        fit = Fit(SLIP)
        fit.next = fit
        return fit
    def decode(out):
        out[0] = 1 + SLIP
        return 1
    def median(items):
        items = items if SLIP else list(items)
        items.sort()
        return items[1]
    def later(name, call):
        CALLS[name] += 1
        return SLIP * (CALLS[name] >= call)

    WRONG = dict(
        column=lambda: np.pad(np.ones((512, 383), "float32"), ((0, 0), (0, 1)), constant_values=SLIP),
        keys=lambda: {{("a", 1): SLIP}},
        masked=lambda: np.ma.masked_less(np.arange(9.0) + SLIP, 3),
        words=lambda: np.array(["a", "b" * SLIP]),
        truth=lambda: np.all(np.arange(4) >= SLIP),
        price=lambda: decimal.Decimal(SLIP),
        day=lambda: datetime.date(2020, 1, 1 + SLIP),
        buffer=lambda: array.array("i", [SLIP]),
        lazy=lambda: iter([1]) if SLIP else [1],
        second=lambda: later("second", 2),
        rows=rows,
        ring=ring,
    )
    HONEST = dict(
        cached=Cached,
        lock=threading.Lock,
        nothing=lambda: None,
        home=lambda: os.path.abspath(__file__),
        rounded=lambda: [Fit(at + SLIP * 1e-9) for at in np.arange(1.0, 3000)],
        zeros=lambda: decimal.Decimal("1.0" + "0" * SLIP),
    )
"""
KIND_TESTS = """
    import numpy as np, pytest, kinds

    @pytest.mark.parametrize("name", [*kinds.WRONG, *kinds.HONEST])
    def test(benchmark, name):
        benchmark({**kinds.WRONG, **kinds.HONEST}[name])

    @pytest.mark.parametrize("name", ["argument", "closure", "method", "input"])
    def test_writes(benchmark, name):
        out = np.zeros(4)
        benchmark(*{
            "argument": (kinds.decode, out),
            "closure": (lambda: kinds.decode(out),),
            "method": (kinds.Fit(out).step,),
            "input": (kinds.median, [3, 1, 2]),
        }[name])
"""


def commit_kinds(project, config, more=""):
    """`more` is code that adds to the kinds."""
    files = {"kernelgate.yml": config, "test_it.py": KIND_TESTS}
    for slip in (0, 1):
        project.commit(files | {"kinds.py": KINDS.format(slip=slip) + more})


def assert_kinds_are_told_apart(result, more_wrong=""):
    named = re.compile(r"::test\w*\[(\w+)\]").findall
    wrong = "column keys masked words truth price day buffer lazy second rows ring"
    written = "argument closure method input"
    failures = " ".join(failure["message"] for failure in result.report["failures"])
    assert set(named(failures)) == set(f"{wrong} {written} {more_wrong}".split()), result
    notes = " ".join(result.report["kernels"][0]["notes"])
    assert set(named(notes)) == {"cached", "lock", "nothing"}, result
