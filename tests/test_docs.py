import re
from pathlib import Path

from egolog.commands.main import COMMANDS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_every_command_is_documented():
    manual = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    assert [name for name in COMMANDS if f"egolog {name}" not in manual] == []


def test_links_lead_to_files_and_the_readme_lists_every_page():
    linked = {
        (page, (page.parent / target).resolve())
        for page in PAGES
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    }
    assert [target for _, target in linked if not target.exists()] == []
    assert set(PAGES[1:]) <= {target for page, target in linked if page == PAGES[0]}
