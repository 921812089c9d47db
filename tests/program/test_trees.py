"""Nested arguments and results, objects that hold state, and the spellings of their signatures."""

from variants import Kernel, judge

ARGUMENTS = {
    "declared": Kernel(
        """
        backward: true
        dtypes: [bfloat16]
        dims: {n: 8, layers: 2}
        inputs:
          pair: [[batch, n], [n]]
          weights: {list: [n, n], count: layers}
          extra: {shift: [n], limits: {value: [-.inf, 9]}}
        """,
        """
        import dataclasses
        @dataclasses.dataclass
        class Extra:
            shift: torch.Tensor
            limits: tuple[float, ...]
        def run(pair: tuple[torch.Tensor, torch.Tensor], weights, extra: Extra):
            assert type(pair) is type(extra.limits) is tuple and extra.limits[0] < -1e300
            return sum(pair[0] * pair[1] @ w for w in weights) + extra.shift
        """,
        # Base's annotations serve a head that has none.
        ("pair: tuple[torch.Tensor, torch.Tensor], weights, extra: Extra", "pair, weights, extra"),
        {"detached": ("+ extra.shift", "+ extra.shift.detach()", "gradient['extra['shift']']")},
    ),
    "generated": Kernel(
        "generator: make\ndtypes: [bfloat16]",
        """
        class Box:
            def __init__(self, batch):
                self.name, self.parts = "box", {"w": (nn.Parameter(torch.randn(batch, 8)),)}
                self.parts["w"][0].grad = torch.randn(batch, 8)
        def make(batch):
            return {"box": Box(batch)}
        def run(box):
            (w,) = box.parts["w"]
            assert w.dtype != torch.float32 and isinstance(w, nn.Parameter)
            w.sub_(w.grad)
            return box
        """,
        ("w.sub_(w.grad)", "w.add_(-w.grad)"),
        {"clobbers": ("w.sub_(w.grad)", "w.add_(w.grad.neg_())", "changes its input `box.parts")},
    ),
}
STATE = {
    "factory": Kernel(
        "entry: make\ninit: {decay: 0.5}\ninputs: {x: [batch, 8]}",
        """
        def make(decay):
            mean, steps = 0, 0
            def step(x):
                nonlocal mean, steps
                mean, steps = decay * mean + x, steps + 1
                return mean / steps
            return step
        """,
        ("decay * mean + x", "x + mean * decay"),
        {"stuck": ("steps + 1", "min(steps + 1, 2)", "module_state")},
    ),
    "decode": Kernel(
        "entry: Cache.extend\ndims: {seq: 6}\ninputs: {x: [batch, seq, 4]}",
        """
        class Cache:
            def __init__(self):
                self.keys, self.project = [], nn.Linear(4, 4)
            def extend(self, x):
                self.keys.append(self.project(x))
                seen = sum(keys.shape[1] for keys in self.keys)
                return torch.cat(self.keys, 1).sum(1) / seen
        """,
        ("self.keys", "self.kept"),
        {
            "even": (
                "sum(keys.shape[1] for keys in self.keys)",
                "len(self.keys) * x.shape[1]",
                "module_state",
            )
        },
    ),
    # Without its table in the cell's dtype it does not run.
    "table": Kernel(
        "entry: Mix\ndtypes: [bfloat16]\ninputs: {x: [batch, 8]}",
        """
        class Mix(nn.Module):
            def __init__(self):
                super().__init__()
                self.table = torch.ones(8, 8).tril()
            def forward(self, x):
                return x @ self.table
        """,
        ("x @ self.table", "F.linear(x, self.table.T)"),
        {"upper": (".tril()", ".triu()", "wrong values")},
    ),
}


def test_tensors_in_lists_dicts_and_objects_are_judged_like_any_other(project):
    judge(project, ARGUMENTS)


def test_state_in_closures_and_plain_objects_is_restored_and_carried(project):
    judge(project, STATE)
