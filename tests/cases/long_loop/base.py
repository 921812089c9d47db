def run(x):
    return x.relu() * 2
