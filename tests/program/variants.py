"""Many rewrites, honest and wrong, judged in one run of the gate: each is a kernel of its own."""

import textwrap
from dataclasses import dataclass, field

IMPORTS = "import torch\nimport torch.nn.functional as F\nfrom torch import nn\n"


@dataclass
class Kernel:
    """A rewrite is an edit to `source`: (old, new). A wrong one adds the words it must fail with."""

    config: str
    source: str
    honest: tuple
    wrong: dict = field(default_factory=dict)


def edited(text, old, new):
    assert old in text, f"{old!r} is not in\n{text}"
    return text.replace(old, new)


def objections(result, kernel):
    found = [f for f in result.report["failures"] if f["kernel"] == kernel]
    return "\n".join(f"{failure['check']}: {failure['message']}" for failure in found)


def judge(project, kernels, command="verify", settings="batch_sizes: [3]\n"):
    """Gate every rewrite, and assert that just the wrong ones fail, each for its own reason."""
    config, base, head, reasons = settings + "kernels:\n", {}, {}, {}
    for name, kernel in kernels.items():
        source = IMPORTS + textwrap.dedent(kernel.source)
        rewrites = {name: kernel.honest}
        for fault, (old, new, reason) in kernel.wrong.items():
            rewrites[f"{name}_{fault}"] = old, new
            reasons[f"{name}_{fault}"] = reason
        for variant, edit in rewrites.items():
            body = textwrap.indent(textwrap.dedent(kernel.config), "    ")
            config += f"  {variant}:\n    file: kernels/{variant}.py\n{body}\n"
            base[f"kernels/{variant}.py"] = source
            head[f"kernels/{variant}.py"] = edited(source, *edit)
    project.commit(base | {"kernelgate.yml": config})
    project.commit(head)
    result = project.gate(command)
    assert result.code == (1 if reasons else 0), result
    assert not result.report["errors"], result
    assert {kernel for kernel, _ in result.failed} == set(reasons), result
    for variant, reason in reasons.items():
        assert reason in objections(result, variant), result
    return result


def about(result, kernel):
    return next(entry for entry in result.report["kernels"] if entry["name"] == kernel)


def cells(result, kernel):
    return [cell for cell in result.report["cells"] if cell["kernel"] == kernel]
