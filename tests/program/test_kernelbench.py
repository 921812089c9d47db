"""Files in the KernelBench form, as they are, and `compare`."""

import textwrap

from variants import IMPORTS, Kernel, about, cells, edited, judge


def model(forward, inputs, *, init="pass", arguments="x", init_inputs="[]", sizes="batch_size = 4"):
    return textwrap.dedent(f"""
        class Model(nn.Module):
            def __init__(self, *given):
                super().__init__()
                {init}
            def forward(self, {arguments}):
                return {forward}
        {sizes}
        features = 8
        def get_inputs():
            return [{inputs}]
        def get_init_inputs():
            return {init_inputs}
        """)


ROWS = "torch.rand(batch_size, features)"
LINEAR = model(
    "self.fc(x).relu()", ROWS, init="self.fc = nn.Linear(*given)", init_inputs="[features, 5]"
)
MODEL_NEW = """
class ModelNew(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        self.w, self.b = nn.Parameter(torch.empty(outputs, inputs)), nn.Parameter(torch.empty(outputs))
    def forward(self, x):
        return torch.addmm(self.b, x, self.w.T).clamp(min=0)
"""
BESIDE_MODEL = "def get_inputs"
KERNELS = {
    "new": Kernel(
        "",
        LINEAR,
        (BESIDE_MODEL, MODEL_NEW + BESIDE_MODEL),
        {"no_relu": (BESIDE_MODEL, MODEL_NEW.replace("min=0", "min=-9") + BESIDE_MODEL, "wrong")},
    ),
    # Right on what torch.rand draws, and on nothing below zero.
    "positive": Kernel(
        "batch_sizes: [2, 5]",
        model("x.relu()", ROWS),
        ("x.relu()", "x.clamp(min=0)"),
        {"identity": ("x.relu()", "x.clone()", "stability")},
    ),
    "scalar": Kernel(
        "",
        model("x * s", "torch.rand(rows, features), 3.14", arguments="x, s", sizes="rows = 6"),
        ("x * s", "s * x"),
        {"constant": ("x * s", "x * 3.14", "ignores `input 1`")},
    ),
    "labels": Kernel(
        "",
        model(
            "F.cross_entropy(x, y)",
            f"{ROWS}, torch.randint(0, features, (batch_size,))",
            arguments="x, y",
        ),
        ("F.cross_entropy(x, y)", "F.nll_loss(x.log_softmax(1), y)"),
        {"first": ("(x, y)", "(x, y * 0)", "wrong values")},
    ),
    "dropout": Kernel(
        "",
        model("self.drop(x)", ROWS, init="self.drop = nn.Dropout(0.2)"),
        ("self.drop(x)", "F.dropout(x, 0.2, self.training)"),
        {"none": ("self.drop(x)", "x.clone()", "wrong values")},
    ),
    "batch_norm": Kernel(
        "",
        model(
            "self.bn(x)", ROWS, init="self.bn = nn.BatchNorm1d(*given)", init_inputs="[features]"
        ),
        ("self.bn(x)", "self.bn(x.unsqueeze(2)).squeeze(2)"),
        {"momentum": ("(*given)", "(*given, momentum=0.2)", "buffer['bn.running_")},
    ),
    "globals": Kernel(
        "",
        model("x.mean(1)", ROWS, init="self.count = features"),
        ("x.mean(1)", "x.sum(1) / self.count"),
    ),
    "recurrent": Kernel(
        "",
        model(
            "setattr(self, 'h', (x * self.gain + self.h).tanh()) or self.h",
            ROWS,
            init="self.h, self.gain = torch.randn(batch_size, features), torch.ones(features)",
        ),
        ("x * self.gain + self.h", "self.h + x"),
        {"mixed": ("x * self.gain", "x.flip(0)", "wrong values")},
    ),
    # A softmax over one element.
    "constant": Kernel(
        "",
        model("x.sum(1, keepdim=True).softmax(1)", ROWS),
        ("x.sum(1, keepdim=True).softmax(1)", "x.new_ones(len(x), 1)"),
        {"zeros": (".softmax(1)", " * 0", "wrong values")},
    ),
}


def test_kernelbench_files_need_only_their_name(project):
    result = judge(project, KERNELS, settings="")
    assert [cell["batch"] for cell in cells(result, "positive")] == [2, 5]
    assert [cell["batch"] for cell in cells(result, "scalar")] == [None]
    assert "constant" in " ".join(about(result, "constant")["notes"])
    assert "reseeded alike" in " ".join(about(result, "dropout")["notes"])


def test_compare_needs_no_git_and_no_config(project):
    slow = edited(LINEAR, "self.fc(x).relu()", "[self.fc(x).relu() for _ in range(50)][0]")
    files = {"base.py": slow, "new/fast.py": MODEL_NEW, "wrong.py": MODEL_NEW.replace("=0", "=1")}
    (project.path / ".git").rename(project.path.parent / "moved.git")
    project.write({name: IMPORTS + text for name, text in files.items()})

    fast = project.run("compare", "base.py", "new/fast.py", "--seed", 1, json_report=True)
    assert (fast.code, fast.verdicts) == (0, ["faster"]), fast
    wrong = project.run("compare", "base.py", "wrong.py", "--seed", 1, json_report=True)
    assert (wrong.code, {check for _, check in wrong.failed}) == (1, {"smoke"}), wrong
