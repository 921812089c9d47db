"""Wrong kernels are rejected and honest ones accepted: see tests/cases/README.md."""

import cases
import pytest

TIMED = cases.matching(*cases.TIMED, among=cases.CHOSEN)
VERIFIED = cases.matching(*cases.VERIFIED, among=cases.CHOSEN)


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


def test_draws_on_which_a_difference_cancels(tmp_path):
    """Under this seed the roundings of the first, and the smoothing of the second, sum to little."""
    names = ["norm_backward/accept_library", "setting_at_zero/reject_ignores_smoothing"]
    report = cases.run(cases.commit(tmp_path / "repo", names), "verify", 120)
    for name in names:
        cases.assert_right_answer(report, name)
