"""Fetching from and posting to a real Gitea, and reading back what it stored and rendered."""

import json
import urllib.request
from html.parser import HTMLParser

import pytest
from project import Project
from saved_reports import TRICKS, failing, passing, post, tricky

FILES = {
    "kernelgate.yml": "kernels:\n  double: {file: k.py, inputs: {x: [batch, 4]}}\nbatch_sizes: [2]\n",
    "k.py": "def run(x):\n    return x * 2\n",
}


@pytest.fixture
def hosted(gitea, project):
    """A private repository whose pull request 1 breaks the kernel."""
    project.commit(FILES)
    repository = gitea.host(project)
    project.git("checkout", "-q", "-b", "change")
    project.commit({"k.py": "def run(x):\n    return x * 3\n"})
    repository.push("change")
    assert repository.open_pull("change") == 1
    return repository


def test_a_shallow_private_clone_is_gated_and_the_verdict_posted(hosted, project, tmp_path):
    head = project.git("rev-parse", "change")
    clone = Project(tmp_path / "clone")
    clone.git("remote", "add", "origin", hosted.clone_url)
    clone.git(*hosted.credentials, "fetch", "-q", "--depth=1", "origin", "refs/pull/1/head")
    clone.git("checkout", "-q", head)
    clone.git("config", f"http.{hosted.gitea.url}/.extraheader", "Authorization: token expired")

    result = clone.run("check", "--post", env=hosted.pull_request_job(1), json_report=True)
    assert result.code == 1, result
    assert result.report["base"]["commit"] == project.git("rev-parse", "main")
    assert [(s["context"], s["status"]) for s in hosted.statuses(head)] == [
        ("kernelgate", "failure")
    ]
    [comment] = hosted.comments(1)
    assert "FAIL" in comment["body"] and "--accept" in comment["body"]
    assert hosted.gitea.token not in repr(result) + json.dumps(result.report)


def test_one_comment_is_kept_and_a_strangers_copy_is_left_alone(hosted, project):
    job = hosted.pull_request_job(1)
    post(project, failing(), job)
    [first] = hosted.comments(1)
    hosted.api("DELETE", f"/issues/comments/{first['id']}")
    stranger = hosted.gitea.add_user("stranger")
    hosted.api("PUT", "/collaborators/stranger", {"permission": "read"})
    hosted.api("POST", "/issues/1/comments", {"body": first["body"]}, token=stranger)

    for report in (failing(), passing()):
        assert post(project, report, job).code == 0
    copy, own = hosted.comments(1)
    assert (copy["body"], "PASS" in own["body"]) == (first["body"], True)
    assert hosted.api("GET", f"/commits/{job['GITHUB_SHA']}/status")["state"] == "success"


def test_the_scopes_that_a_refusal_names_are_enough(hosted, project):
    def post_with(scopes):
        token = hosted.gitea.add_token("owner", scopes)
        return post(project, passing(), hosted.pull_request_job(1) | {"GITHUB_TOKEN": token})

    refused = post_with("read:repository,read:issue")
    needed = ("write:repository", "write:issue", "read:user")
    assert all(scope in refused.stderr for scope in needed), refused
    assert [post_with(",".join(needed)).code for _ in range(2)] == [0, 0]
    assert len(hosted.comments(1)) == 1


class Rendered(HTMLParser):
    def __init__(self, hosted, markdown):
        super().__init__()
        self.tags, self.text = [], ""
        fields = {"Text": markdown, "Mode": "comment", "Context": f"/{hosted.full_name}"}
        request = urllib.request.Request(
            f"{hosted.gitea.api_url}/repos/{hosted.full_name}/markup",
            json.dumps(fields).encode(),
            {"Authorization": f"token {hosted.gitea.token}", "Content-Type": "application/json"},
        )
        with urllib.request.urlopen(request, timeout=60) as reply:
            self.feed(reply.read().decode())

    def handle_starttag(self, tag, attributes):
        # Gitea wraps an emoji's character in a span.
        if ("class", "emoji") not in attributes:
            self.tags.append(tag)

    def handle_data(self, data):
        self.text += data.replace("\u2060", "")


def test_tricky_text_renders_to_the_same_elements_as_harmless_text(hosted, project):
    def rendered(text):
        post(project, tricky(text), hosted.pull_request_job(1))
        return Rendered(hosted, hosted.comments(1)[0]["body"])

    assert {"a", "strong", "h1"} <= set(Rendered(hosted, "# @owner #1 **bold**").tags)
    harmless = rendered("harmless?").tags
    bare = TRICKS.replace("`tick`", "tick")
    for text in (bare, "- a?", "1. a?", "# a", "> a", "===?", "    a?", "a\\", "_a_?", "a? "):
        assert rendered(text).tags == harmless, text
    # What stands between backticks is set as code, and that is all that they do.
    for text in (TRICKS, f"`{bare}`", "@`owner`#`1` ``` `a`\\`<img src=x>`"):
        tags = rendered(text).tags
        assert [tag for tag in tags if tag != "code"] == [tag for tag in harmless if tag != "code"]
        assert tags.count("code") > harmless.count("code")
    assert TRICKS.split("\r")[0] in rendered(TRICKS).text
