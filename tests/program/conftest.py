"""Whole-program tests: the built kernelgate, real git and real torch, in throw-away repositories."""

import pytest
from project import Project


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "repo")
