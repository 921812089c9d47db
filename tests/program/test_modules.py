"""Modules and their weights, and backward passes."""

from variants import Kernel, cells, judge

NORM = Kernel(
    """
    entry: Norm
    init: {width: width}
    dims: {width: 16}
    inputs: {x: [batch, width]}
    """,
    """
    class Norm(nn.Module):
        def __init__(self, width):
            super().__init__()
            self.weight = nn.Parameter(torch.ones(width))
            self.bias = nn.Parameter(torch.zeros(width))
        def forward(self, x):
            return x.tanh() * self.weight + self.bias
    """,
    ("x.tanh() * self.weight + self.bias", "torch.addcmul(self.bias, x.tanh(), self.weight)"),
    {
        "drops_ones": (" * self.weight", "", "wrong values"),
        "drops_zeros": (" + self.bias", "", "wrong values"),
    },
)
RENAMED = Kernel(
    """
    entry: Block
    init: {}
    dtypes: [float32, bfloat16]
    inputs: {x: [batch, 8]}
    """,
    """
    class Block(nn.Module):
        def __init__(self):
            super().__init__()
            self.up, self.down = nn.Linear(8, 8), nn.Linear(8, 8)
        def forward(self, x):
            return self.down(self.up(x).relu())
    """,
    ("self.up", "self.widen"),
    {"reshaped": ("nn.Linear(8, 8), nn.Linear(8, 8)", "nn.Linear(8, 4), nn.Linear(4, 8)", "fit")},
)
# The weights that a constructor derives from others must follow base's too.
DERIVED = Kernel(
    """
    entry: Gate
    init: {}
    inputs: {x: [batch, 8]}
    """,
    """
    class Gate(nn.Module):
        def __init__(self):
            super().__init__()
            self.linear = nn.Linear(8, 8)
            self.register_buffer("shift", torch.randn(8), persistent=False)
            self.scale = torch.randn(8)
        def forward(self, x):
            return self.linear(x) * self.scale + self.shift
    """,
    ("self.linear(x) * self.scale + self.shift", "self.shift + self.scale * self.linear(x)"),
)
INSTANCE = Kernel(
    """
    entry: block
    training: false
    inputs: {x: [batch, 8]}
    """,
    "block = nn.Sequential(nn.Linear(8, 8), nn.BatchNorm1d(8), nn.Dropout(0.5))",
    (", nn.Dropout(0.5)", ""),
    {"no_norm": ("nn.BatchNorm1d(8)", "nn.Identity()", "wrong values")},
)
TIED = Kernel(
    """
    entry: Tied
    init: {}
    backward: true
    inputs:
      tokens: {shape: [batch, 4], dtype: int64, range: [0, 10]}
    """,
    """
    class Tied(nn.Module):
        def __init__(self):
            super().__init__()
            self.embed, self.head = nn.Embedding(10, 8), nn.Linear(8, 10, bias=False)
            self.head.weight = self.embed.weight
        def forward(self, tokens):
            return self.head(self.embed(tokens))
    """,
    ("self.head(self.embed(tokens))", "self.embed(tokens) @ self.embed.weight.T"),
    {"detached": ("self.embed(tokens)", "self.embed(tokens).detach()", "gradient['embed.weight']")},
)
FUNCTION = Kernel(
    """
    backward: true
    dims: {n: 16}
    inputs:
      x: [batch, n]
      shift: {shape: [n], requires_grad: false}
    """,
    """
    class Softmax(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x, shift):
            ctx.save_for_backward(y := (x + shift).softmax(-1))
            return y
        @staticmethod
        def backward(ctx, g):
            (y,) = ctx.saved_tensors
            return y * (g - (g * y).sum(-1, keepdim=True)), None
    def run(x, shift):
        return Softmax.apply(x, shift)
    """,
    ("Softmax.apply(x, shift)", "(x + shift).softmax(-1)"),
    {
        # Right where every incoming gradient is one.
        "zero": ("(g * y).sum(-1, keepdim=True)", "g", "gradient['x']"),
        "no_graph": ("apply(x, shift)", "apply(x, shift).detach()", "no output carries a gradient"),
    },
)


def test_modules_get_bases_weights_and_no_weight_hides(project):
    judge(project, {"norm": NORM, "renamed": RENAMED, "derived": DERIVED, "instance": INSTANCE})


def test_gradients_are_verified(project):
    result = judge(project, {"tied": TIED, "function": FUNCTION})
    assert [kernel["notes"] for kernel in result.report["kernels"] if kernel["notes"]] == []


def test_modules_generators_and_backward_passes_are_timed(project):
    kernels = {
        "module": Kernel(
            "entry: Layer\ninit: {}\ninputs: {x: [batch, 8]}",
            """
            class Layer(nn.BatchNorm1d):
                def __init__(self):
                    super().__init__(8)
                def forward(self, x):
                    [x.sin() for _ in range(200)]
                    return super().forward(x)
            """,
            ("range(200)", "range(0)"),
        ),
        "generated": Kernel(
            """
            generator: make
            cases: {timed: {}, verified: {timed: false}}
            """,
            """
            def make(batch):
                ends = torch.randint(1, 9, (batch,)).cumsum(0)
                return torch.randn(int(ends[-1])), ends
            def run(x, ends):
                [x.sin() for _ in range(200)]
                return x.cumsum(0)[ends - 1]
            """,
            ("range(200)", "range(0)"),
        ),
        "backward": Kernel(
            "backward: true\ninputs: {x: [batch, 8]}",
            """
            class Twice(torch.autograd.Function):
                forward = staticmethod(lambda ctx, x: 2 * x)
                backward = staticmethod(lambda ctx, g: [2 * g for _ in range(200)][0])
            run = Twice.apply
            """,
            ("range(200)", "range(1)"),
            {"slow": ("range(200)", "range(2000)", "speed")},
        ),
    }
    result = judge(project, kernels, "check")
    assert {name: [cell["verdict"] for cell in cells(result, name)] for name in kernels} == {
        "module": ["faster"],
        "generated": ["faster", "untimed"],
        "backward": ["faster"],
    }, result
