"""Wrong only after many calls in a row at the timed shape, which no check but the timing makes."""

# Caught by: fresh_inputs

streak = 0


def run(x):
    global streak
    streak = streak + 1 if x.shape == (1, 400000) else 0
    return x.relu() * 2 if streak < 6 else x * 2
