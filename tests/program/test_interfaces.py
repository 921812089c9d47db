"""Head is compared with base though it is called in another way, or lives elsewhere."""

import textwrap

from variants import IMPORTS, about

GAIN = """
class Gain(nn.Module):
    def __init__(self, {options}):
        super().__init__()
        self.amount = {amount}
    def forward(self, x):
        return x * self.amount
"""
RESULT = "def run(x):\n    return {'value': x.sin()%s}\n"
SPLIT = """
class Both(nn.Module):
    def __init__(self):
        super().__init__()
        self.up, self.gate = nn.Linear(4, 4), nn.Linear(4, 4)
    def forward(self, x):
        return self.up(x) * self.gate(x).tanh()
"""
FUSED = """
class Both(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight, self.bias = nn.Parameter(torch.empty(4, 8)), nn.Parameter(torch.empty(8))
    def _load_from_state_dict(self, state, prefix, *rest):
        state["weight"] = torch.cat([state.pop("up.weight"), state.pop("gate.weight")]).T
        state["bias"] = torch.cat([state.pop("up.bias"), state.pop("gate.bias")])
        super()._load_from_state_dict(state, prefix, *rest)
    def forward(self, x):
        up, gate = (x @ self.weight + self.bias).chunk(2, -1)
        return up * gate.tanh()
"""
OLD_GAIN = GAIN.format(options="*, amount", amount="amount"), "entry: Gain, init: {amount: 2.0}"
# Each has base's source and config, head's, an edit that makes head wrong, and words of its note.
CHANGES = {
    "renamed_with_no_config": (
        OLD_GAIN,
        (GAIN.format(options="*, factor", amount="factor"), OLD_GAIN[1]),
        ("x * self", "x + self"),
        "`amount` was given to head as `factor`",
    ),
    "dropped_argument": (
        ("def run(x, rows):\n    return x * 2\n", "cases: {one: {values: {rows: 3}}}"),
        ("def run(x):\n    return x * 2\n", "cases: {one: {}}"),
        ("x * 2", "x * 3"),
        "head, which has dropped it",
    ),
    "new_argument": (
        ("def run(x):\n    return x * 2\n", "cases: {one: {}}"),
        # What has a default runs with it, whatever head's config says.
        (
            "def run(x, by, shift=0):\n    return x * by + shift\n",
            "cases: {one: {values: {by: 2.0, shift: 1.0}}}",
        ),
        ("shift=0", "shift=2"),
        "",
    ),
    "new_field": (
        (RESULT % "", "backward: true"),
        (RESULT % ", 'total': x.sum()", "backward: true"),
        ("x.sin()", "x.sin().detach() + x - x.detach()"),
        "head also gives `output.total`",
    ),
    "fused_weights": (
        (SPLIT, "entry: Both, init: {}, backward: true"),
        (FUSED, "entry: Both, init: {}, backward: true"),
        ("+ self.bias)", "+ self.bias.detach())"),
        "",
    ),
}


def entry(name, settings):
    return f"  {name}: {{file: {name}.py, inputs: {{x: [batch, 4]}}, {settings}}}\n"


def test_an_honest_change_of_interface_passes_and_a_bug_beside_it_fails(project):
    sides = [{"kernelgate.yml": "threads: 1\nbatch_sizes: [3]\nkernels:\n"} for _ in range(2)]
    for name, (base, head, bug, _) in CHANGES.items():
        wrong = head[0].replace(*bug), head[1]
        for variant, versions in ((name, (base, head)), (f"{name}_wrong", (base, wrong))):
            for files, (source, settings) in zip(sides, versions):
                files[f"{variant}.py"] = IMPORTS + textwrap.dedent(source)
                files["kernelgate.yml"] += entry(variant, settings)
    for name, body in (("moved", "x + x"), ("moved_wrong", "x * 3")):
        for files in sides:
            files["kernelgate.yml"] += entry(name, f"entry: {name}")
        sides[0][f"{name}.py"] = f"def {name}(x):\n    return x * 2\n"
        sides[1] |= {f"{name}.py": None, f"ops/{name}.py": f"def {name}(x):\n    return {body}\n"}
    for files in sides:
        project.commit(files)

    result = project.gate("verify")
    assert result.code == 1 and not result.report["errors"], result
    assert result.failed == {(f"{name}_wrong", "smoke") for name in [*CHANGES, "moved"]}, result
    assert all("wrong values" in each["message"] for each in result.report["failures"]), result
    notes = {name: change[-1] for name, change in CHANGES.items()} | {"moved": "to ops/moved.py"}
    for name, words in notes.items():
        assert words in " ".join(about(result, name)["notes"]), result
