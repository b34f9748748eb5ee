"""The readers of label formats, one module each, and the detection of a file's format."""

import logging
from pathlib import Path

from msgspec.structs import replace

from egolog.errors import EgologError
from egolog.sources.files import footage_in, is_still, is_video
from egolog_trainer.labels.formats import adl, boris, elan, epic, gtea, hollywood2, table
from egolog_trainer.labels.formats import label_studio as studio
from egolog_trainer.labels.formats.folders import folder_rows
from egolog_trainer.labels.formats.label_file import LabelFile, UnknownFormatError
from egolog_trainer.labels.formats.sheets import read_sheets
from egolog_trainer.labels.media import MediaFinder
from egolog_trainer.labels.options import ReadOptions
from egolog_trainer.labels.rows import LabelRow

_ENDINGS = {".csv", ".eaf", ".json", ".tsv", ".txt", ".xlsx"}
_TO_CONVERT = {
    ".boris": "in BORIS, export the aggregated events",
    **dict.fromkeys([".numbers", ".ods", ".xls"], "save it as .xlsx or CSV"),
}
_TABLES = {table.LAYOUT: table.rows, boris.LAYOUT: boris.rows, epic.LAYOUT: epic.rows}


def rows_in(path: Path, options: ReadOptions, finder: MediaFinder) -> list[LabelRow]:
    """Return the rows of a label file, of class folders, or of a folder of label files."""
    if not path.is_dir():
        return _rows_of(LabelFile(path, options, finder))
    files = footage_in(path)
    has_footage, rows = files not in ([], [path]), []
    for each in _label_files(path):
        file = LabelFile(each, options, finder)
        if has_footage:
            _refuse_as_class_folders(path, file)
            continue
        try:
            rows += _rows_of(file)
        except UnknownFormatError as error:
            logging.getLogger("egolog").warning(f"Skipping {error}")
    if has_footage:
        return folder_rows(path, files)
    if not rows:
        raise EgologError(
            f"{path}: found no videos or pictures, and no label files; "
            "put the footage in one folder per class"
        )
    return rows


def _label_files(folder: Path) -> list[Path]:
    """Return the label files at any depth in a folder.

    Hidden folders are skipped because they hold stale copies, and names that start with ~ because
    they are the locks of open workbooks.
    """
    return [
        path
        for path in sorted(folder.rglob("[!.~]*"))
        if path.suffix.lower() in (*_ENDINGS, *_TO_CONVERT)
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
        and path.is_file()
    ]


def _refuse_as_class_folders(folder: Path, file: LabelFile) -> None:
    """Refuse to read a folder as class folders if `file` in it holds timed labels.

    A study's folders are named for people or days, which must not become its classes.
    """
    try:
        is_timed = any(row.times for row in _file_rows(file))
    except EgologError:
        is_timed = file.path.suffix.lower() in (".eaf", ".boris")
    if is_timed:
        raise EgologError(
            f"{folder}: it holds footage, and timed labels in {file.path.relative_to(folder)}, so "
            "its folders are not taken for classes; give the label files instead"
        )


def _rows_of(file: LabelFile) -> list[LabelRow]:
    return [replace(row, source=file.path) for row in _file_rows(file)]


def _file_rows(file: LabelFile) -> list[LabelRow]:
    ending = file.path.suffix.lower()
    if ending in _TO_CONVERT:
        raise EgologError(f"{file.path}: {ending} files are not read; {_TO_CONVERT[ending]}")
    if is_video(file.path) or is_still(file.path):
        raise EgologError(f"{file.path}: this is footage; give the file that holds its labels")
    if ending == ".eaf" or file.opening.startswith((b"<?xml", b"<ANNOTATION_DOCUMENT")):
        return list(elan.rows(file))
    if ending == ".json" or (ending not in _ENDINGS and file.opening.startswith((b"[", b"{"))):
        return list(studio.rows(file))
    for reader in (adl, gtea, hollywood2) if ending == ".txt" else ():
        if reader.recognises(file):
            return list(reader.rows(file))
    sheets = read_sheets(file, list(_TABLES))
    return [row for sheet in sheets for row in _TABLES[sheet.layout](file, sheet)]
