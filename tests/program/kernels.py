"""Tiny kernels, and configs for them."""

# A clear difference settles long before this, also on a busy machine.
BUDGET = ("--time-budget", "2m")


def repeating(times):
    """The same result whatever `times` is, at a cost in proportion to it."""
    return f"def run(x):\n    for _ in range({times}):\n        y = x.sin()\n    return y\n"


def config_of(names, settings=None):
    """A kernel for each name, in the file of that name."""
    entries = [
        f"  {name}:\n    file: {name}.py\n    dims: {{width: 256}}\n"
        f"    inputs: {{x: [batch, width]}}\n    {(settings or {}).get(name, '')}\n"
        for name in names
    ]
    return "batch_sizes: 2\nkernels:\n" + "".join(entries)


CONFIG = config_of(["kernel"])
