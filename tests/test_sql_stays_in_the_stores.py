"""The import contracts keep `sqlite3` in the two stores, and this keeps SQL text there too."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
STORES = ROOT / "edge/egolog/log", ROOT / "hub/egolog_hub/store"
SQL = re.compile(r"\.execute(many|script)?\(|\b(SELECT|PRAGMA|INSERT|UPDATE|DELETE FROM)\b")


def test_no_module_outside_the_two_stores_holds_sql():
    sources = [path for name in ("edge", "hub", "trainer") for path in (ROOT / name).rglob("*.py")]
    holders = {path.parent for path in sources if SQL.search(path.read_text(encoding="utf-8"))}
    assert holders == set(STORES)
