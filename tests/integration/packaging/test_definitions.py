"""The CI definitions, against their services' schemas."""

from installing import sh
from project import ROOT


def test_workflows():
    sh("actionlint", cwd=ROOT)


def test_action():
    sh("check-jsonschema", "--builtin-schema", "vendor.github-actions", ROOT / "action.yml")


def test_gitlab_template():
    template = ROOT / "packaging/kernelgate.gitlab-ci.yml"
    sh("check-jsonschema", "--builtin-schema", "vendor.gitlab-ci", template)
