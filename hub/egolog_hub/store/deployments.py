"""Models on their way to devices."""

import hashlib
import secrets

from egolog.errors import EgologError
from egolog.log.database import Database
from egolog.schema.sync import ModelOffer


def deploy(database: Database, content: bytes, device: str) -> None:
    sha256 = hashlib.sha256(content).hexdigest()
    database.execute(
        "INSERT OR IGNORE INTO models (sha256, content) VALUES (?, ?)", [sha256, content]
    )
    database.execute(
        "REPLACE INTO deployments (device, id, sha256) VALUES (?, ?, ?)",
        [device, secrets.token_hex(8), sha256],
    )
    _drop_unwanted(database)


def offer_for(database: Database, device: str) -> ModelOffer | None:
    query = "SELECT id, sha256 FROM deployments WHERE device = ? AND outcome ISNULL"
    row = database.execute(query, [device]).fetchone()
    return ModelOffer(**row) if row else None


def content_for(database: Database, device: str) -> bytes:
    if (offer := offer_for(database, device)) is None:
        raise EgologError("no model waits for this device")
    query = "SELECT content FROM models WHERE sha256 = ?"
    return bytes(database.execute(query, [offer.sha256]).fetchone()["content"])


def note_outcome(database: Database, device: str, offer: str, outcome: str) -> None:
    query = "UPDATE deployments SET outcome = ? WHERE device = ? AND id = ?"
    database.execute(query, [outcome, device, offer])
    _drop_unwanted(database)


def _drop_unwanted(database: Database) -> None:
    database.execute(
        "DELETE FROM models"
        " WHERE sha256 NOT IN (SELECT sha256 FROM deployments WHERE outcome ISNULL)"
    )
