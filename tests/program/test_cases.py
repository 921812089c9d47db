"""Wrong kernels are rejected and honest ones accepted: see tests/cases/README.md."""

import cases
import pytest

# These show themselves only under the clock, or are honest in a way that a timed run might doubt.
TIMED = cases.matching(
    "*/nogain_*",
    "memory/*",
    "attention/reject_idle_when_repeated",
    "projection/accept_*",
    "projection/reject_sloppy_in_a_loop",
    "embedding/accept_prepares_constant",
    "scatter_add/accept_any_order",
    among=cases.CHOSEN,
)
VERIFIED = [
    name
    for name in cases.matching("*/accept_*", "*/reject_*", among=cases.CHOSEN)
    if name not in TIMED
]


@pytest.fixture(scope="module")
def verified(tmp_path_factory):
    return cases.gate(tmp_path_factory.mktemp("verified") / "repo", VERIFIED, "verify")


@pytest.fixture(scope="module")
def timed(tmp_path_factory):
    budget = f"{len(TIMED)}s"
    return cases.gate(
        tmp_path_factory.mktemp("timed") / "repo", TIMED, "check", "--time-budget", budget
    )


@pytest.mark.parametrize("name", VERIFIED)
def test_verify(verified, name):
    cases.assert_right_answer(verified, name)


@pytest.mark.parametrize("name", TIMED)
def test_check(timed, name):
    cases.assert_right_answer(timed, name)
