"""Slow tests against real programs, which are looked for on PATH."""

import pytest
from gitea_server import Gitea, wait_for
from project import Project


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "repo")


@pytest.fixture(scope="session")
def gitea(tmp_path_factory):
    server = Gitea(tmp_path_factory.mktemp("gitea"))
    try:
        wait_for(server.answers, "Gitea to start")
        yield server
    finally:
        server.stop()
