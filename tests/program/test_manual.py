"""The manual's table of guarantees and its links. Nothing here runs the gate."""

import re

import test_contract as contract
from kinds import KINDS
from project import ROOT

# Each row of the table, and the test that shows it for every kind.
RULES = {
    "A wrong result fails": contract.test_a_fault_is_laid_where_it_belongs,
    "A slower head fails": contract.test_a_slower_head_fails_and_its_cell_says_what_was_compared,
    "A crash is laid on the side that has it": contract.test_a_fault_is_laid_where_it_belongs,
    "A hang is ended": contract.test_a_hang_meets_the_limit,
    "Each side runs its own tree's code": contract.test_code_that_a_build_installs_for_both_sides_is_refused,
    "A missing GPU gives no verdict": contract.test_a_missing_device_gives_no_verdict,
    "A new entry needs no base": contract.test_an_entry_that_base_lacks_is_new,
    "A renamed entry is still compared": contract.test_a_renamed_entry_is_compared_and_an_accept_covers_no_later_crash,
    "Shards and selections agree with the whole": contract.test_a_selection_and_its_shards_conclude_as_the_whole_does,
}  # fmt: skip


def guarantees():
    """For each kind, what the table says of each row."""
    page = (ROOT / "docs/targets.md").read_text()
    lines = re.search(r"^\| Guarantee .*?\n\n", page, re.S | re.M)[0].strip().splitlines()
    header, _, *rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]
    return {
        kind: {row[0]: row[column] for row in rows}
        for column, title in enumerate(header)
        for kind in re.findall(r"`(\w+)`", title)
    }


def promised(kind):
    return dict.fromkeys(RULES, "yes") | {
        "A wrong result fails": "by `test:`" if "test" in kind.entry else "yes",
        "Other inputs are tried, and cheating is caught": "yes" if "inputs" in kind.entry else "no",
    }


def test_the_table_says_of_each_kind_what_the_contract_shows():
    assert guarantees() == {name: promised(kind) for name, kind in KINDS.items()}


def test_every_rule_of_the_contract_has_a_row_and_spares_no_kind():
    tests = {test for name, test in vars(contract).items() if name.startswith("test_")}
    assert tests - {contract.test_every_format_is_a_kind} == set(RULES.values())
    assert not re.search(r"pytest\.(mark\.)?(skip|xfail)", (ROOT / contract.__file__).read_text())


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    folders = [ROOT / name for name in ("docs", "examples", "bench")]
    pages = [*ROOT.glob("*.md"), *(page for folder in folders for page in folder.rglob("*.md"))]
    broken = []
    for page in pages:
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert not broken
