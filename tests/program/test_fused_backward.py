"""A fused backward pass loses digits where weights make large values of ordinary inputs."""

from variants import Kernel, judge

PLAIN = "(q @ k.mT / 8).softmax(-1) @ v"
FUSED = "F.scaled_dot_product_attention(q, k, v)"
ATTENTION = Kernel(
    """
    backward: true
    inputs: {x: [batch, 4, 512]}
    """,
    f"""
    # As in trained weights, the columns do not sum to zero, so an offset in x adds up.
    WEIGHT = torch.randn(512, 768, generator=torch.Generator().manual_seed(0)) / 16
    WEIGHT += WEIGHT[0] / 2
    def skewed(x):
        if x.requires_grad and x.mean().abs() > 0.5 and x.abs().max() < 4:
            x.register_hook(lambda gradient: gradient * 1.005)
        return x
    def run(x):
        q, k, v = (x.clone() @ WEIGHT.to(x.dtype)).unflatten(2, (3, 4, 64)).permute(2, 0, 3, 1, 4)
        return {PLAIN}
    """,
    (PLAIN, FUSED),
    # Half a percent off, and only on the inputs where the fused pass is excused.
    {"skewed": ("(x.clone() @", "(skewed(x.clone()) @", "wrong values in gradient")},
)


def test_torchs_attention_passes_on_offset_inputs_and_a_skewed_gradient_does_not(project):
    judge(project, {"attention": ATTENTION})
