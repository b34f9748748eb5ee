"""Keys, with which people and programs sign in. The hub stores only their digests."""

import hashlib
import secrets
import sqlite3

from egolog_hub.database import reading


def new_key() -> str:
    return secrets.token_hex(16)


def make_key(database: sqlite3.Connection, name: str) -> str:
    """It replaces an earlier one of that name."""
    key = new_key()
    database.execute("REPLACE INTO keys VALUES (?, ?)", [name, digest(key.encode())])
    return key


def is_stored(key: str) -> bool:
    with reading() as database:
        query = "SELECT 1 FROM keys WHERE digest = ?"
        return database.execute(query, [digest(key.encode())]).fetchone() is not None


def is_same(key: str, other: str) -> bool:
    return secrets.compare_digest(key.encode(), other.encode())


def digest(secret: bytes) -> bytes:
    """Secrets are long and random, so they need no salt or stretching."""
    return hashlib.sha256(secret).digest()
