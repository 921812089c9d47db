"""`kernelgate post` against fakes of GitHub and GitLab. `check --post` runs the same code."""

import json
import re
import subprocess
import time

import pytest
from fake_forges import SHA, TOKEN, Fault, GitHub, GitLab
from saved_reports import TRICKS, failing, passing, post, tricky, without_verdict

HEAD = "cd" * 20
WORKFLOW_COMMAND = re.compile(r"^\s*::|##\[", re.MULTILINE)


def pull_request(source="team/kernels"):
    head = {"sha": HEAD, "ref": "change", "repo": source and {"full_name": source}}
    base = {"sha": "ef" * 20, "ref": "main", "repo": {"full_name": "team/kernels"}}
    return {"pull_request": {"number": 7, "head": head, "base": base}}


@pytest.fixture
def github():
    with GitHub() as forge:
        yield forge


@pytest.fixture
def gitlab():
    with GitLab() as forge:
        yield forge


@pytest.fixture
def job(github, tmp_path):
    return github.variables(tmp_path, "pull_request", pull_request())


def outputs(job):
    return [tuple(line.split("=", 1)) for line in job["GITHUB_OUTPUT"].read_text().splitlines()]


def test_changed_lines_that_never_ran_are_annotated_where_they_are(project, github, job):
    missed = [{"file": "ops.py", "first": 3, "last": 5, "function": "run", "lines": [3, 5]}]
    coverage = {"changed": 4, "ran": 2, "missed": missed, "unbuilt": [{"file": "k.cu"}]}
    assert post(project, failing() | {"coverage": coverage}, job).code == 0
    keys = ("path", "start_line", "end_line", "annotation_level")
    notes = [[note[key] for key in keys] for note in github.check_runs[0]["output"]["annotations"]]
    assert notes[1:] == [["k.cu", 1, 1, "warning"], ["ops.py", 3, 5, "warning"]]


def test_a_failure_gets_a_check_run_an_annotation_and_a_comment(project, github, job):
    assert post(project, failing(), job).code == 0
    [run] = github.check_runs
    assert (run["name"], run["head_sha"], run["conclusion"]) == ("kernelgate", HEAD, "failure")
    [note] = run["output"]["annotations"]
    assert (note["path"], note["annotation_level"]) == ("kernels/attention.py", "failure")
    assert github.statuses == []
    [comment] = github.comments
    shown = comment["body"].split("\n\n", 1)[1]
    order = [
        "FAIL",
        "float32 / b8`",
        "float32 / b1`",
        "twice as long",
        "Checks: ",
        "--accept attention:speed",
    ]
    assert sorted(order, key=shown.index) == order
    assert f"{github.url}/team/kernels/actions/runs/99" in shown


def test_the_step_gets_outputs_and_a_summary(project, job):
    post(project, passing(), job)
    found = dict(outputs(job))
    assert found.pop("summary").startswith("PASS: ")
    assert found == {"verdict": "pass", "exit-code": "0", "speedup": "4.0000", "needs_gpu": "false"}
    assert "8.00x" in job["GITHUB_STEP_SUMMARY"].read_text()


def test_no_verdict_does_not_satisfy_a_required_check(project, github, job):
    post(project, without_verdict(), job)
    github.user = "someone"
    post(project, without_verdict(), job)
    assert github.check_runs[0]["conclusion"] == "failure"
    assert github.statuses[0]["state"] == "error"


def test_a_personal_token_posts_a_status_and_keeps_one_comment(project, github, job):
    github.user = "someone"
    for report in (failing(), passing()):
        assert post(project, report, job).code == 0
    assert [(s["sha"], s["state"]) for s in github.statuses] == [
        (HEAD, "failure"),
        (HEAD, "success"),
    ]
    [comment] = github.comments
    assert "PASS" in comment["body"]


def test_the_comment_is_found_on_a_later_page_and_a_pasted_marker_is_not(project, github, job):
    post(project, failing(), job)
    copied = github.comments.pop()["body"]
    for author in ("stranger", "other[bot]") * 125:
        github.say(author, copied)
    post(project, failing(), job)
    post(project, passing(), job)
    assert [comment["body"] == copied for comment in github.comments] == [True] * 250 + [False]


def test_each_check_name_keeps_its_own_comment(project, github, job):
    for name in ("cpu", "cpu --> large", "cpu"):
        post(project, passing(), job, "--check-name", name)
    assert len(github.comments) == 2
    assert [run["name"] for run in github.check_runs] == ["cpu", "cpu --> large", "cpu"]


def test_on_failure_stays_quiet_but_mends_a_stale_comment(project, github, job):
    post(project, failing(), job, "--comment", "never")
    post(project, passing(), job, "--comment", "on-failure")
    assert github.comments == []
    post(project, failing(), job, "--comment", "on-failure")
    post(project, passing(), job, "--comment", "on-failure")
    [comment] = github.comments
    assert "PASS" in comment["body"]


def test_a_shard_cannot_stand_for_the_whole_run(project, github, job):
    post(project, passing() | {"shard": {"index": 1, "count": 3, "plan": "x"}}, job)
    assert [run["name"] for run in github.check_runs] == ["kernelgate (shard 1/3)"]
    assert github.comments == []


@pytest.mark.parametrize("source", ["stranger/kernels", None])
def test_a_forks_token_names_the_permissions_and_leaves_the_summary(
    project, github, tmp_path, source
):
    github.permissions = set()
    job = github.variables(tmp_path, "pull_request", pull_request(source))
    result = post(project, failing(), job)
    assert result.code == 3
    for mend in ("checks: write", "statuses: write", "pull-requests: write", "workflow_run"):
        assert mend in result.stderr
    assert github.count("POST") == 3
    assert "FAIL" in job["GITHUB_STEP_SUMMARY"].read_text()


def test_a_trusted_workflow_finds_a_forks_pull_request_by_its_commit(project, github, tmp_path):
    github.pulls = [{"number": n, "head": {"sha": SHA, "ref": "change"}} for n in range(1, 150)]
    github.pulls[120]["head"]["sha"] = HEAD
    run = {"head_sha": HEAD, "head_branch": "change", "pull_requests": []}
    job = github.variables(tmp_path, "workflow_run", {"workflow_run": run})
    claims = {"head": {"commit": SHA}, "pull_request": 3, "repository": "other/repository"}
    assert post(project, passing() | claims, job).code == 0
    assert [run["head_sha"] for run in github.check_runs] == [HEAD]
    assert [comment["pull"] for comment in github.comments] == [121]


@pytest.mark.parametrize(
    "event, payload",
    [
        ("push", {"ref": "refs/heads/main", "before": SHA, "after": HEAD}),
        (
            "merge_group",
            {"merge_group": {"head_sha": HEAD, "head_ref": "refs/heads/q/main/pr-7-ab"}},
        ),
    ],
)
def test_other_events_get_a_check_and_no_comment(project, github, tmp_path, event, payload):
    assert post(project, passing(), github.variables(tmp_path, event, payload)).code == 0
    assert [run["head_sha"] for run in github.check_runs] == [HEAD]
    assert github.comments == []


@pytest.mark.parametrize("status, lands", [(502, True), (502, False), ("drop", True)])
def test_a_post_of_unknown_outcome_is_made_exactly_once(project, github, job, status, lands):
    github.faults = [
        Fault("POST", path, status, lands=lands) for path in ("check-runs", "comments")
    ]
    assert post(project, failing(), job).code == 0
    assert (len(github.check_runs), len(github.statuses), len(github.comments)) == (1, 0, 1)


def test_a_status_of_unknown_outcome_is_made_exactly_once(project, github, gitlab, job):
    github.user = "someone"
    for forge, variables in ((github, job), (gitlab, gitlab.variables())):
        forge.faults = [Fault("POST", "statuses", 504, lands=True)]
        assert post(project, failing(), variables).code == 0
        assert len(forge.statuses) == 1


@pytest.mark.parametrize("status", [403, 429])
def test_a_short_rate_limit_is_waited_out(project, github, job, status):
    github.faults = [Fault("POST", "check-runs", status, headers={"Retry-After": 1})]
    start = time.monotonic()
    assert post(project, passing(), job).code == 0
    assert time.monotonic() - start >= 1
    assert (len(github.check_runs), github.statuses) == (1, [])


def test_a_long_rate_limit_ends_all_requests(project, github, job):
    limit = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": int(time.time()) + 3000}
    github.faults = [Fault("POST", "check-runs", 403, headers=limit)]
    result = post(project, passing(), job)
    assert "rate limited" in result.stderr and "permission" not in result.stderr
    assert (result.code, len(github.requests)) == (3, 1)


def test_a_silent_server_is_given_up_on(project, github, job):
    github.faults = [Fault(method, "", "hang", times=99) for method in ("GET", "POST")]
    result = post(project, passing(), job | {"KERNELGATE_POST_TIMEOUT": 0.3})
    assert result.code == 3
    assert len(github.requests) <= 4


def test_a_renamed_repository_is_followed_with_method_and_body(project, github, job):
    github.repository = "team/renamed"
    assert post(project, passing(), job).code == 0
    assert (len(github.check_runs), len(github.comments)) == (1, 1)


def test_the_token_follows_no_redirect_to_another_server(project, github, job):
    with GitHub() as other:
        github.faults = [Fault("POST", "", 307, headers={"Location": other.api_url}, times=99)]
        result = post(project, passing(), job)
        assert other.requests == []
    assert "another server" in result.stderr


def test_a_token_that_a_server_or_a_kernel_repeats_is_not_passed_on(project, github, job):
    github.faults = [Fault("POST", "check-runs", 422, message=f"{TOKEN}\n::error::forged")]
    result = post(project, tricky(TOKEN), job)
    written = job["GITHUB_STEP_SUMMARY"].read_text() + job["GITHUB_OUTPUT"].read_text()
    assert TOKEN not in result.stderr + written + str(github.requests)
    assert "422" in result.stderr and not WORKFLOW_COMMAND.search(result.stderr)


@pytest.mark.parametrize("user", [None, "someone"])
def test_a_huge_report_fits_every_limit(project, github, job, user):
    github.user = user
    job["GITHUB_STEP_SUMMARY"].write_text("earlier\n" * 120_000)
    result = post(project, tricky("\U0001f600<" * 100, count=300), job)
    assert result.code == 0, result
    assert len(github.check_runs) + len(github.statuses) == 1
    assert "Shortened" in github.comments[0]["body"]
    assert "What to do next" in github.comments[0]["body"]
    assert job["GITHUB_STEP_SUMMARY"].stat().st_size <= 1 << 20


def test_names_and_output_stay_text(project, github, job):
    result = post(project, tricky(), job)
    assert [name for name, _ in outputs(job)] == [
        "verdict",
        "exit-code",
        "speedup",
        "needs_gpu",
        "summary",
    ]
    body = github.comments[0]["body"]
    assert not WORKFLOW_COMMAND.search(result.stdout + result.stderr + body)
    hidden, shown = body.split("\n\n", 1)
    assert re.fullmatch(r"(<!-- [\w%.;~ -]+ -->\n?){2}", hidden)
    prose = re.sub(r"^```\w+\n.*?^```$", "", shown, flags=re.DOTALL | re.MULTILINE)
    for live in (
        "@owner",
        "#1",
        "GH-1",
        "<img",
        "<script",
        "[link](",
        "**bold",
        ":x:",
        "://example",
    ):
        assert live in TRICKS and live not in prose
    assert prose.count("<details>") == prose.count("</details>")


@pytest.mark.parametrize(
    "change, arguments, code, says",
    [
        ({"GITHUB_TOKEN": ""}, (), 3, "GITHUB_TOKEN is not set"),
        ({"GITHUB_TOKEN": "wrong"}, (), 3, "wrong or has expired"),
        ({"GITHUB_TOKEN": "a\r\nX-Other: b"}, (), 3, "line break"),
        ({"GITHUB_API_URL": "file:///"}, (), 3, "http(s)"),
        ({"GITHUB_EVENT_PATH": "/missing"}, (), 3, "GITHUB_EVENT_PATH"),
        ({"GITHUB_EVENT_NAME": "pull_request_target"}, (), 2, "pull_request_target"),
        ({}, ("--comment", "sometimes"), 2, "on-failure"),
        ({}, ("--check-name", "two\nlines"), 2, "--check-name"),
    ],
)
def test_a_bad_setting_is_named(project, github, job, change, arguments, code, says):
    result = post(project, passing(), job | change, *arguments)
    assert (result.code, says in result.stderr) == (code, True), result
    assert github.check_runs + github.comments == []


@pytest.mark.parametrize(
    "report",
    [
        [],
        {"format_version": 99},
        passing() | {"cells": [1]},
        failing() | {"failures": failing()["failures"] * 5001},
    ],
)
def test_a_damaged_report_posts_nothing(project, github, job, report):
    assert post(project, report, job).code == 2
    assert github.requests == []


def test_gitlab_gets_a_status_in_its_pipeline_and_one_note(project, gitlab):
    gitlab.target_project = 6
    post(project, failing(), gitlab.variables())
    copied = gitlab.comments[0]["body"]
    for number in range(220):
        gitlab.say("stranger", copied, hidden=number > 50)
    assert post(project, passing(), gitlab.variables()).code == 0
    assert [(s["name"], s["state"]) for s in gitlab.statuses] == [
        ("kernelgate", "failed"),
        ("kernelgate", "success"),
    ]
    assert [note["body"] == copied for note in gitlab.comments] == [False] + [True] * 220


@pytest.mark.parametrize("own_job", ["kernelgate", "gate"])
def test_gitlab_status_steps_aside_for_a_job_of_its_name(project, gitlab, own_job):
    gitlab.jobs = {"kernelgate", own_job}
    gitlab.faults = [Fault("POST", "statuses", 409)]
    assert post(project, passing(), gitlab.variables() | {"CI_JOB_NAME": own_job}).code == 0
    assert [status["name"] for status in gitlab.statuses] == ["kernelgate verdict"]


@pytest.mark.parametrize(
    "advisory, variables",
    [
        (True, {}),
        (False, {"CI_PIPELINE_SOURCE": "parent_pipeline"}),
        (False, {"KERNELGATE_STATUS": "false"}),
    ],
)
def test_gitlab_gets_only_the_note_where_a_status_would_be_wrong(
    project, gitlab, advisory, variables
):
    gitlab.advisory = advisory
    result = post(project, failing(), gitlab.variables() | variables)
    assert (result.code, gitlab.count("POST", "statuses"), len(gitlab.comments)) == (0, 0, 1)
    assert "posted no status" in result.stderr


def test_gitlab_is_trusted_by_the_certificate_that_its_runner_has(project, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    make = "openssl req -x509 -nodes -newkey rsa:2048 -subj /CN=forge -addext"
    files = ["-keyout", key, "-out", certificate]
    subprocess.run([*make.split(), "subjectAltName=IP:127.0.0.1", *files], check=True)
    with GitLab().behind_tls(certificate, key) as gitlab:
        job = gitlab.variables() | {"SSL_CERT_FILE": "", "CURL_CA_BUNDLE": ""}
        assert post(project, passing(), job).code == 3
        assert post(project, passing(), job | {"CI_SERVER_TLS_CA_FILE": certificate}).code == 0


def test_no_output_holds_a_token_or_a_runners_command(project, tmp_path):
    secrets = {"HF_TOKEN": "hf_-_gh-1*0123456789", "GITLAB_CI": "true", "CI_JOB_TOKEN": TOKEN}
    saved = tmp_path / "saved.json"
    saved.write_text(json.dumps(tricky(f"{secrets['HF_TOKEN']} {TOKEN} ##[error]forged")))
    for form in ("--json", "--html", "--markdown", "--junit"):
        result = project.run("report", saved, form, "-", env=secrets)
        assert "(token)" in result.stdout and "0123456789" not in repr(result)
        assert not WORKFLOW_COMMAND.search(repr(result))
    project.commit({"kernelgate.yml": "'##[error]forged': 1"})
    for arguments in (["verify"], ["verify", "##[error]forged"]):
        result = project.run(*arguments)
        assert (result.code, "forged" in result.stderr) == (2, True)
        assert not WORKFLOW_COMMAND.search(result.stderr)


def test_gitlab_runs_no_quick_action(project, gitlab):
    for text in (TRICKS, "/close", " /close"):
        assert post(project, tricky(text), gitlab.variables()).code == 0
    assert (len(gitlab.comments), gitlab.quick_actions) == (1, [])


def test_gitlab_job_token_is_not_enough(project, gitlab):
    result = post(
        project, passing(), gitlab.variables() | {"GITLAB_TOKEN": "", "CI_JOB_TOKEN": TOKEN}
    )
    assert "`api` scope" in result.stderr
    assert gitlab.requests == []
