import csv
import io
import json

import pytest

from egolog.commands.printing import report_error, write_rows
from egolog.errors import EgologError
from egolog.util.tables import Format


def test_csv_defuses_formulas_and_leaves_numbers(capsys):
    row = ["=1+1", " @a", "-x", ("+a", "b"), "a\r=b", 'say "hi", then', -1.5, None]
    write_rows(list("abcdefgh"), [row], Format.CSV)
    _, cells = csv.reader(io.StringIO(capsys.readouterr().out, newline=""))
    assert cells == ["'=1+1", "' @a", "'-x", "'+a; b", "a\n=b", 'say "hi", then', "-1.5", ""]


def test_jsonl_is_exact(capsys):
    write_rows(["a", "b", "c"], [["=é\n", ("x",), None]], Format.JSONL)
    assert json.loads(capsys.readouterr().out) == {"a": "=é\n", "b": ["x"], "c": None}


def test_a_table_is_aligned_and_cannot_steer_the_terminal(capsys):
    write_rows(["label", "n"], [["[red]\x1b\n", 1], ["茶", 2]], Format.TABLE)
    lines = capsys.readouterr().out.splitlines()
    assert lines == ["label        n", r"[red]\x1b\n  1", "茶           2"]


@pytest.mark.parametrize("output_format", Format)
def test_rows_are_printed_before_the_last_is_made(capsys, output_format):
    def rows():
        yield from ([number] for number in range(2000))
        raise EgologError("cut short")

    with pytest.raises(EgologError):
        write_rows(["n"], rows(), output_format)
    assert "1999" in capsys.readouterr().out


def test_an_error_is_one_line(capsys):
    report_error(PermissionError(13, "Permission denied", "a\nb.mp4"))
    assert capsys.readouterr().err == "egolog: a\\nb.mp4: Permission denied\n"
