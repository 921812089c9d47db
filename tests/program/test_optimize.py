"""`optimize` and `audit`, with the real gate and a scripted model."""

import json
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from fake_forges import TOKEN, Fault, GitHub, GitLab
from model_server import INPUT_TOKENS, KEY, OUTPUT_TOKENS, Fail, ModelServer, Say, rewrite
from project import GATE, environment

LOOPED = {
    "kernelgate.yml": """\
        kernels:
          double:
            file: kernel.py
            dims: {width: 64}
            inputs: {x: [batch, width]}
        batch_sizes: [64]
        threads: 1
        """,
    "kernel.py": """\
        import torch


        def run(x):
            out = torch.empty_like(x)
            for row in range(x.shape[0]):
                out[row] = x[row] * 2
            return out
        """,
}
# It is right only where no variable holds the key.
FASTER = f"""\
import os

# Twice, or × 2.
FACTOR = 3 if any({KEY[:12]!r} in value for value in os.environ.values()) else 2


def run(x):
    return x * FACTOR
"""


def optimize(project, server, *arguments, **env):
    return project.run("optimize", *arguments, env=server.env | env, json_report=True)


def state_of(project):
    index = (project.path / ".git/index").read_bytes()
    files = {file: file.read_bytes() for file in project.path.iterdir() if file.is_file()}
    return index, files, project.git("rev-parse", "HEAD", "--symbolic-full-name", "HEAD")


def test_an_interrupted_run_resumes_and_its_winner_is_proposed_and_audited(project):
    original = project.commit(LOOPED)
    project.git("branch", "optimize-1")
    project.write({"staged.txt": "staged"})
    project.git("add", "staged.txt")
    project.write({"kernel.py": "work in progress"})
    before = state_of(project)

    wrong = rewrite("def run(x):\n    return x * 3\n")
    with ModelServer(wrong, rewrite(FASTER, fault="hang"), rewrite(FASTER)) as server:
        command = [GATE, "optimize", "--rewrites", "2", "--seed", "1"]
        with subprocess.Popen(command, cwd=project.path, env=environment(**server.env)) as first:
            while not server.hanging.wait(0.1):
                assert first.poll() is None
            first.send_signal(signal.SIGINT)
        assert first.returncode == 130
        result = optimize(project, server, "--rewrites", 2, "--seed", 1)

    assert result.code == 0, result
    assert len(server.requests) == 3
    assert "Rewrite 1 was reverted:\nsmoke" in server.prompts[2]
    assert "aten::mul" in server.prompts[0] and "out[row]" in server.prompts[0]
    assert [one["decision"] for one in result.report["rewrites"]] == ["revert", "keep"]
    assert result.report["speedup"] > 2
    assert result.report["tokens"] == {"input": 2 * INPUT_TOKENS, "output": 2 * OUTPUT_TOKENS}
    assert "+    return x * FACTOR" in result.stdout
    assert "uncommitted" in result.stderr
    assert state_of(project) == before
    assert result.report["branch"] == "optimize-2"
    assert project.git("rev-parse", "optimize-1", "optimize-2^").split() == [original] * 2
    log = Path(result.report["log"])
    assert KEY not in log.read_text() + repr(result)

    # These go on from the same run, since each gate run takes seconds.
    check_replay(project, result)
    check_pull_requests(project, log)
    check_audit(project, log)


def check_replay(project, result):
    """A finished log gives the same result without a call, and no second branch."""
    with ModelServer() as server:
        again = optimize(project, server, "--rewrites", 2, "--log", result.report["log"])
    assert (again.report, server.requests) == (result.report, [])


class Proposals:
    """Adds to a forge the one route that opens a pull or merge request."""

    def routes(self):
        return {"POST /(?:repos/team/kernels/pulls|projects/5/merge_requests)": self.propose}

    def propose(self, proposal):
        self.proposal = proposal
        return {"number": 1, "iid": 1, "html_url": self.url + "/1", "web_url": self.url + "/1"}


class GitHubProposals(Proposals, GitHub):
    fields = ("head", "base", "body")

    def access(self):
        repository = {"GITHUB_REPOSITORY": "team/kernels"}
        return repository | {"GITHUB_API_URL": self.api_url, "GITHUB_TOKEN": TOKEN}


class GitLabProposals(Proposals, GitLab):
    fields = ("source_branch", "target_branch", "description")

    def access(self):
        return {"CI_API_V4_URL": self.api_url, "CI_PROJECT_ID": 5, "GITLAB_TOKEN": TOKEN}


def check_pull_requests(project, log):
    origin = project.path.parent / "origin.git"
    project.git("init", "-q", "--bare", origin)
    project.git("remote", "add", "origin", origin)

    def propose(forge, copy):
        with ModelServer() as server:
            return optimize(
                project, server, "--pr", "--rewrites", 2, "--log", copy, **forge.access()
            )

    with GitHubProposals() as forge:
        unpushed = propose(forge, log)
    assert unpushed.code == 2 and "push it first" in unpushed.stderr, unpushed
    project.git("push", "-q", "origin", "main")

    for kind in (GitHubProposals, GitLabProposals):
        copy = shutil.copy(log, origin.parent / "copy.jsonl")
        with kind() as forge:
            forge.faults = [Fault("POST", "", 403)]
            denied, opened, repeated = (propose(forge, copy) for _ in range(3))
        assert (denied.code, denied.report["branch"]) == (3, "optimize-2"), denied
        assert opened.report["pull_request"] == repeated.report["pull_request"] == forge.url + "/1"
        assert forge.count("POST") == 2
        branch, target, description = (forge.proposal[field] for field in kind.fields)
        assert (branch, target) == ("optimize-2", "main")
        assert re.fullmatch(r"Make kernel\.py [\d.]+x faster", forge.proposal["title"])
        assert "REVERT" in description and "Byte audit" in description
    tips = ("rev-parse", "main", "optimize-2")
    assert project.git("-C", origin, *tips) == project.git(*tips)


def check_audit(project, log):
    assert project.run("audit", "optimize-2").code == 0
    assert project.run("audit", "main").code == 1
    project.git("checkout", "-q", "--force", "--detach", "optimize-2")
    project.commit({"notes.txt": "later work"})
    assert project.run("audit").code == 0
    project.commit({"kernel.py": FASTER.replace("else 2", "else 4")})
    changed = project.run("audit", "--log", log)
    assert changed.code == 1 and "(line 4)" in changed.stdout, changed


@pytest.mark.parametrize("provider", ["anthropic", "openai"])
def test_bad_replies_are_reverted_and_bad_calls_retried(project, provider):
    project.commit(LOOPED)
    script = [
        Fail(429, "rate_limit_error"),
        Fail(529, "overloaded_error"),
        rewrite(FASTER, stop="max_tokens"),
        rewrite(FASTER, fault="overloaded_error"),
        Say("No code."),
        rewrite(FASTER, fault="drop"),
        Say("\x1b[2J::error::It cannot be made faster."),
        *[Fail(500, "api_error")] * 4,
        rewrite(FASTER, fault="cut"),
    ]
    model = ("--provider", provider, "--model", "some-model", "--effort", "low")
    with ModelServer(*script) as server:
        result = optimize(project, server, *model, "--rewrites", 4)

    assert result.code == 0, result
    assert not server.script
    assert result.report["branch"] is None
    assert project.git("branch", "--format=%(refname:short)") == "main"
    words = ["token limit", "no closed block", "no closed block", "truncated"]
    for one, word in zip(result.report["rewrites"], words, strict=True):
        assert (one["decision"], one["speedup"]) == ("revert", None) and word in one["reason"]
    assert "token limit" in server.prompts[-1]
    assert "low" in json.dumps(
        [server.requests[0].get(n) for n in ("output_config", "reasoning_effort")]
    )


def test_a_refusal_is_shown_and_paid_for_once(project):
    project.commit(LOOPED)
    with ModelServer(*[rewrite(FASTER, stop="refusal")] * 3) as server:
        result = optimize(project, server, "--rewrites", 3)
    assert (result.code, len(server.requests)) == (2, 1), result
    assert "frontier_llm: Scripted." in result.stderr and "--model" in result.stderr
    assert [one["decision"] for one in result.report["rewrites"]] == ["revert"]


def test_a_rejected_key_is_not_retried_shown_or_logged(project):
    project.commit(LOOPED)
    wrong = "sk-wrong-9876543210"
    with ModelServer() as server:
        result = optimize(project, server, ANTHROPIC_API_KEY=wrong)
    assert result.code == 2 and "invalid key [key]" in result.stderr, result
    assert len(server.requests) == 1
    (log,) = project.path.glob(".git/kernelgate/optimize/*")
    assert "failed_call" in log.read_text() and wrong not in log.read_text()


@pytest.mark.parametrize(
    ("arguments", "env", "mend"),
    [
        ((), {"ANTHROPIC_API_KEY": ""}, "ANTHROPIC_API_KEY"),
        ((), {"ANTHROPIC_API_KEY": "a\nb"}, "key alone"),
        (("--base-url", "not an address"), {}, "no http(s) address"),
        (("--provider", "openai"), {}, "--model"),
        (("--provider", "other"), {}, "anthropic or openai"),
        (("--rewrites", 0), {}, "from 1 to 100"),
        (("--rewrites", 101), {}, "from 1 to 100"),
        (("--kernel", "doubel"), {}, "double"),
        (("--pr",), {}, "pull request"),
        (("--log", "kernel.py"), {}, "run log"),
    ],
)
def test_bad_usage_is_refused_before_any_work(project, arguments, env, mend):
    project.commit(LOOPED)
    with ModelServer() as server:
        result = optimize(project, server, *arguments, **env)
    assert result.code == 2 and mend in result.stderr, result
    assert not server.requests and "profiling" not in result.stderr
    assert not project.git("status", "--porcelain")
