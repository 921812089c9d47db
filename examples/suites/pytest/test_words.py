import random

import pytest
from words import count


@pytest.mark.parametrize("length", [200, 1000])
def test_count(benchmark, length):
    text = " ".join(random.choices(["The", "the", "quick", "brown", "fox"], k=length))
    assert sum(benchmark(count, text).values()) == length
