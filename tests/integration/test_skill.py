"""The commands in the skill file that `init` writes, as they stand there."""

import json
import re

from test_tutorial import shell

SLOW = "import torch\n\n\ndef run(x):\n    return torch.stack([row * 2 for row in x])\n"
CONFIG = "batch_sizes: [64]\nkernels: {double: {file: k.py, inputs: {x: [batch, 8]}}}\n"


def test_the_skill(project):
    project.commit({"k.py": SLOW, "kernelgate.yml": CONFIG})
    assert project.run("init", "k.py", "--skill", "--no-try").code == 0
    page = (project.path / ".claude/skills/kernelgate/SKILL.md").read_text()
    verify, check, commit, whole = re.findall(r"```sh\n(.*?)```", page, re.S)
    project.commit({})
    project.git("switch", "-c", "faster")

    def answer(block):
        return json.loads(shell(block, project.path)[1])

    project.write({"k.py": "def run(x):\n    return x * 3\n"})
    wrong = answer(verify)
    assert wrong["action"] == "revert"
    assert shell("python " + wrong["failure"]["script"], project.path)[0] == 1

    project.write({"k.py": "def run(x):\n    return x * 2\n"})
    assert answer(verify)["action"] == "check"
    assert answer(check)["action"] == "keep"
    assert shell(commit, project.path)[0] == 0
    assert answer(whole)["interval"][0] > 2
