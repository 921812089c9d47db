"""The cases with a known change in cost, some only 5%, each with the default time budget."""

import cases
import pytest

NAMES = cases.matching("*/slower_*", "*/faster_*", "*/steady_*", among=cases.CHOSEN)


@pytest.mark.parametrize("name", NAMES)
def test_check(tmp_path, name):
    cases.assert_right_answer(cases.gate(tmp_path / "repo", [name], "check"), name)
