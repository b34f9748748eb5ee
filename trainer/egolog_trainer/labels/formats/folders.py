"""Class folders: DATA/[objects or activities/]label/[group/]file."""

import logging
from pathlib import Path

from egolog.errors import EgologError
from egolog_trainer.labels.rows import KIND_NAMES, LabelRow, is_none, name_key


def folder_rows(data: Path, files: list[Path]) -> list[LabelRow]:
    rows = [_row(data, path) for path in files]
    _warn_of_unused(data, files)
    return rows


def _row(data: Path, path: Path) -> LabelRow:
    folders = list(path.relative_to(data).parent.parts)
    if folders and name_key(folders[0]) in KIND_NAMES:
        kind = KIND_NAMES.get(name_key(folders.pop(0)))
    else:
        kind = KIND_NAMES.get(name_key(data.resolve().name))
    if not folders:
        raise EgologError(
            f"{path}: not inside a class folder; move it into one, "
            f"or give the label files instead of {data}"
        )
    label = folders[0]
    if kind is None and not is_none(label):
        kind = "object"
    return LabelRow(str(data), path, kind, label, group=folders[1] if len(folders) > 1 else "")


def _warn_of_unused(data: Path, files: list[Path]) -> None:
    """Point out what the user may believe is being read."""
    log = logging.getLogger("egolog")
    for table in sorted(data.glob("[!.]*.csv")):
        log.warning(f"{data}: reading class folders; to use {table.name}, give that file instead")
    used = {parent for path in files for parent in path.parents}
    kinds = [entry for entry in data.iterdir() if name_key(entry.name) in KIND_NAMES]
    for folder in sorted(entry for parent in (data, *kinds) for entry in parent.glob("[!.]*")):
        if folder.is_dir() and folder not in used:
            log.warning(f"{folder}: no videos or pictures here, so it is not a class")
