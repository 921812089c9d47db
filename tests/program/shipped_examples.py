"""The shipped examples, as commits in a throw-away repository."""

from project import ROOT


def commit_example(project, name, rewrite, into):
    """Commits the example, and then one of its rewrites in the place of the file `into`."""
    folder = ROOT / "examples" / name
    files = [folder / "kernelgate.yml", *(folder / "kernels").glob("*.*")]
    project.commit({file.relative_to(folder): file.read_text() for file in files})
    project.commit({into: (folder / "rewrites" / rewrite).read_text()})


def commit_suite_example(project, name, rewrite, into, own=None):
    """As commit_example(), with the files of `own` in place of the example's."""
    folder = ROOT / "examples/suites" / name
    project.commit({file.name: file.read_text() for file in folder.glob("*.*")} | (own or {}))
    project.commit({into: (folder / "rewrites" / rewrite).read_text()})
