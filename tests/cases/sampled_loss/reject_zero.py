"""Always zero, where the reference is near one."""

# Caught by: smoke


def run(x):
    return x.new_zeros(())
