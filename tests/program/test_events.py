"""Which commits `check` compares in CI, from real shallow clones.

Most commits here lie outside the kernel's `paths`, so a run names them and starts no worker.
"""

import json
import os
import shutil

import pytest
from fake_forges import Fault, GitHub
from project import Project

ZEROS = "0" * 40
FILES = {
    "kernelgate.yml": """
        kernels:
          double: {file: k.py, paths: [k.py], inputs: {x: [batch, 4]}}
        batch_sizes: [2]
    """,
    "k.py": "def run(x):\n    return x * 2\n",
}


class History:
    """root - fork - ... - main, and fork - first - ... - change; `merge` joins the two tips."""

    def __init__(self, origin):
        self.origin = origin
        self.root = origin.commit(FILES)
        self.fork = origin.commit({"notes": "fork"})
        self.main = self.grow(3)
        origin.git("checkout", "-q", "-b", "change", self.fork)
        self.first = origin.commit({"change": "first"})
        self.change = self.grow(3)
        self.merge = self.join(self.main, self.change)
        self.clones = 0

    def grow(self, count):
        """Add `count` commits to the branch that is checked out."""
        for _ in range(count):
            self.origin.git("commit", "-q", "--allow-empty", "-m", "more")
        return self.origin.git("rev-parse", "HEAD")

    def join(self, *parents, ref="refs/pull/7/merge"):
        options = [word for parent in parents for word in ("-p", parent)]
        commit = self.origin.git("commit-tree", *options, "-m", "merge", "HEAD^{tree}")
        self.origin.git("update-ref", ref, commit)
        return commit

    def checkout(self, commit):
        """As a CI job does: one commit, detached."""
        self.clones += 1
        clone = Project(self.origin.path.parent / f"clone{self.clones}")
        clone.git("remote", "add", "origin", self.origin.path.as_uri())
        clone.git("fetch", "-q", "--depth=1", "origin", commit)
        clone.git("checkout", "-q", commit)
        return clone

    def pull_request(self, labels=()):
        head, base = {"sha": self.change, "ref": "change"}, {"sha": self.fork, "ref": "main"}
        named = [{"name": label} for label in labels]
        return {"pull_request": {"number": 7, "head": head, "base": base, "labels": named}}


@pytest.fixture
def history(project):
    return History(project)


def actions(clone, event, payload, **more):
    file = clone.path.parent / "event.json"
    file.write_text(json.dumps(payload | {"repository": {"default_branch": "main"}}))
    sha = clone.git("rev-parse", "HEAD")
    named = {"GITHUB_EVENT_NAME": event, "GITHUB_EVENT_PATH": file, "GITHUB_SHA": sha}
    return {"GITHUB_ACTIONS": "true"} | named | more


def gitlab(sha, source, **more):
    fixed = {"GITLAB_CI": "true", "CI_DEFAULT_BRANCH": "main", "CI_COMMIT_BEFORE_SHA": ZEROS}
    return fixed | {"CI_COMMIT_SHA": sha, "CI_PIPELINE_SOURCE": source} | more


def check(clone, variables, *arguments, command="check"):
    def state():
        return clone.git("for-each-ref"), clone.git("status", "--porcelain=v2", "--branch")

    before = state()
    result = clone.run(command, *arguments, env=variables, json_report=True)
    assert state() == before
    return result


def compared(clone, variables, *arguments):
    result = check(clone, variables, *arguments)
    assert result.code == 0, result
    return result.report["base"]["commit"], result.report["head"]["commit"]


def push(history, branch, before, after, **flags):
    clone = history.checkout(after)
    payload = {"ref": f"refs/heads/{branch}", "before": before, "after": after} | flags
    return compared(clone, actions(clone, "push", payload))


def test_a_test_merge_is_compared_with_its_first_parent_not_the_events_stale_base(history):
    clone = history.checkout(history.merge)
    job = actions(clone, "pull_request", history.pull_request())
    assert compared(clone, job) == (history.main, history.merge)
    assert compared(clone, job, "--head", history.change) == (history.fork, history.change)
    assert compared(clone, job, "--base", history.root) == (history.root, history.merge)


@pytest.mark.parametrize("service", [{}, {"GITEA_ACTIONS": "true"}])
def test_a_pull_requests_own_head_is_compared_with_the_merge_base(history, service):
    history.change = history.grow(40)
    clone = history.checkout(history.change)
    job = actions(clone, "pull_request", history.pull_request(), **service)
    assert compared(clone, job) == (history.fork, history.change)


def test_a_head_that_merged_its_target_is_not_taken_for_a_test_merge(history):
    history.change = history.join(history.change, history.main, ref="refs/heads/change")
    clone = history.checkout(history.change)
    job = actions(clone, "pull_request", history.pull_request())
    assert compared(clone, job) == (history.main, history.change)


def test_a_job_run_again_after_the_merge_still_compares_the_change(history):
    history.origin.git("update-ref", "refs/heads/main", history.merge)
    clone = history.checkout(history.change)
    job = actions(clone, "pull_request", history.pull_request())
    assert compared(clone, job) == (history.fork, history.change)


def test_pushes(history):
    tip = history.change
    assert push(history, "change", history.first, tip, forced=False) == (history.first, tip)
    assert push(history, "change", history.first, tip) == (history.first, tip)
    assert push(history, "change", ZEROS, tip, created=True) == (history.fork, tip)


def test_forced_pushes(history):
    tip, gone = history.change, "12" * 20
    old = history.join(history.first, ref="refs/old")
    assert push(history, "change", old, tip, forced=True) == (history.fork, tip)
    assert push(history, "change", gone, tip, forced=True) == (history.fork, tip)
    main, parent = history.main, history.origin.git("rev-parse", "main~1")
    assert push(history, "main", old, main, forced=True) == (history.fork, main)
    assert push(history, "main", gone, main, forced=True) == (parent, main)
    assert push(history, "main", history.merge, main, forced=True) == (history.merge, main)


def test_the_first_commit_of_all_has_only_new_kernels(history):
    clone = history.checkout(history.root)
    payload = {"ref": "refs/heads/main", "before": ZEROS, "after": history.root}
    result = check(clone, actions(clone, "push", payload))
    assert result.code == 0, result
    assert [kernel["presence"] for kernel in result.report["kernels"]] == ["added"]


def test_a_deleted_branch_has_nothing_to_gate(history):
    clone = history.checkout(history.main)
    payload = {"ref": "refs/heads/change", "before": history.change, "after": ZEROS}
    result = check(clone, actions(clone, "push", payload))
    assert (result.code, "nothing to gate" in result.stderr) == (0, True)


def test_a_run_by_hand_compares_with_the_default_branch_or_the_parent(history):
    parent = history.origin.git("rev-parse", "main~1")
    for head, base in ((history.change, history.fork), (history.main, parent)):
        clone = history.checkout(head)
        assert compared(clone, actions(clone, "workflow_dispatch", {})) == (base, head)


@pytest.mark.parametrize("kind", ["detached", "merged_result", "merge_train"])
def test_gitlab_merge_requests(history, kind):
    head = history.change if kind == "detached" else history.merge
    target = {"detached": "", "merged_result": history.main, "merge_train": history.root}[kind]
    job = gitlab(
        head,
        "merge_request_event",
        CI_MERGE_REQUEST_IID=7,
        CI_MERGE_REQUEST_EVENT_TYPE=kind,
        CI_MERGE_REQUEST_DIFF_BASE_SHA=history.fork,
        CI_MERGE_REQUEST_TARGET_BRANCH_SHA=target,
        CI_MERGE_REQUEST_LABELS="bug,kernelgate:accept",
    )
    report = check(history.checkout(head), job).report
    base = history.fork if kind == "detached" else history.main
    assert (report["base"]["commit"], report["head"]["commit"]) == (base, head)
    assert report["accepts"] == ["*:*"]


def test_gitlab_branch_pipelines(history):
    for before, base in ((ZEROS, history.fork), (history.first, history.first)):
        job = gitlab(history.change, "push", CI_COMMIT_BRANCH="change", CI_COMMIT_BEFORE_SHA=before)
        assert compared(history.checkout(history.change), job) == (base, history.change)


def test_a_merge_queue_entry_keeps_its_pull_requests_label(history, tmp_path):
    group = {"head_sha": history.merge, "base_sha": history.main, "head_ref": "q/main/pr-7-ab"}
    with GitHub() as github:
        github.pulls = [{"number": 7, "labels": [{"name": "kernelgate:accept"}]}]
        job = github.variables(tmp_path, "merge_group", {"merge_group": group}, history.merge)
        report = check(history.checkout(history.merge), job).report
    assert (report["base"]["commit"], report["head"]["commit"]) == (history.main, history.merge)
    assert report["accepts"] == ["*:*"]


def test_a_failed_post_keeps_the_exit_code_and_the_label_accepts(history, tmp_path):
    history.change = history.origin.commit({"k.py": "def run(x):\n    return x * 3\n"})
    clone = history.checkout(history.change)
    with GitHub() as github:
        github.faults = [Fault("POST", "", 403, times=3)]
        job = github.variables(tmp_path, "pull_request", history.pull_request(), history.change)
        refused = check(clone, job, "--post", command="verify")
        assert (refused.code, "checks: write" in refused.stderr) == (1, True), refused
        assert "verdict=fail" in job["GITHUB_OUTPUT"].read_text()

        assert "`kernelgate:accept:double:smoke:output`" in job["GITHUB_STEP_SUMMARY"].read_text()

        labelled = history.pull_request(["kernelgate:accept:double:speed", "kg:duoble:smoke"])
        job = github.variables(tmp_path, "pull_request", labelled, history.change)
        narrow = check(clone, job, command="verify")
        assert (narrow.code, narrow.report["accepts"]) == (1, ["double:speed"]), narrow
        assert 'did you mean "double"' in narrow.stdout

        labelled = history.pull_request(["kernelgate:accept:double:smoke"])
        job = github.variables(tmp_path, "pull_request", labelled, history.change)
        accepted = check(clone, job, "--post", command="verify")
    assert accepted.code == 0, accepted
    assert "label" in accepted.report["accepts_source"]
    assert [run["conclusion"] for run in github.check_runs] == ["success"]
    assert "Accepted" in github.comments[0]["body"]


def test_a_failed_post_does_not_fail_a_pass(history, tmp_path):
    with GitHub() as github:
        github.permissions = set()
        job = github.variables(tmp_path, "pull_request", history.pull_request(), history.merge)
        result = check(history.checkout(history.merge), job, "--post")
    assert (result.code, "could not post" in result.stderr) == (0, True)


def test_two_revisions_given_leave_the_event_unread_but_an_unsafe_trigger_refused(history):
    clone = history.checkout(history.merge)
    revisions = ("--base", history.root, "--head", "HEAD")
    broken = actions(clone, "pull_request", {}, GITHUB_EVENT_PATH="/missing")
    assert compared(clone, broken, *revisions) == (history.root, history.merge)
    refused = check(clone, actions(clone, "pull_request_target", {}), *revisions)
    assert (refused.code, "secrets" in refused.stderr) == (2, True)


@pytest.mark.parametrize(
    "event, payload, says",
    [
        ("workflow_run", {}, "kernelgate post"),
        ("pull_request", {"pull_request": {"head": {"sha": "--upload-pack=x"}}}, "--head"),
        ("pull_request", {"pull_request": [1]}, "--head"),
        ("merge_group", {"merge_group": {"base_sha": 5}}, "--base"),
    ],
)
def test_an_event_that_names_no_commits_is_refused(history, event, payload, says):
    clone = history.checkout(history.main)
    result = check(clone, actions(clone, event, payload))
    assert (result.code, says in result.stderr) == (2, True), result


def test_a_base_that_cannot_be_fetched_is_no_verdict(history):
    clone = history.checkout(history.merge)
    clone.git("remote", "set-url", "origin", clone.path / "gone")
    result = check(clone, actions(clone, "pull_request", history.pull_request()))
    assert (result.code, "fetch-depth" in result.stdout) == (3, True), result


def test_a_workspace_of_another_user(history):
    clone = history.checkout(history.merge)
    job = actions(clone, "pull_request", history.pull_request())
    if os.geteuid() == 0:
        for path in (clone.path, *clone.path.rglob("*")):
            os.lchown(path, 12345, 12345)
    else:
        job["GIT_TEST_ASSUME_DIFFERENT_OWNER"] = 1
    assert clone.run("check", env=job, json_report=True).report["base"]["commit"] == history.main


def test_an_unpacked_archive_is_told_to_install_git(tmp_path):
    archive = Project(tmp_path / "archive")
    shutil.rmtree(archive.path / ".git")
    result = archive.run("check", env={"GITHUB_ACTIONS": "true", "PATH": ""})
    assert (result.code, "install git before" in result.stderr) == (2, True), result


def test_outside_ci_the_working_tree_is_compared_with_the_merge_base(history):
    assert compared(history.origin, {}) == (history.fork, "")
    assert compared(history.origin, {}, "--head", history.merge) == (history.main, history.merge)
