"""Always the likeliest token."""

# Caught by: smoke


def run(logits):
    return logits.argmax(-1)
