"""Keys, with which people and programs sign in. The hub stores only their digests."""

import hashlib
import secrets

from egolog.log.database import Database


def new_key() -> str:
    return secrets.token_hex(16)


def make_key(database: Database, name: str) -> str:
    """Store a new key in place of any earlier one of that name, and return it."""
    key = new_key()
    database.execute("REPLACE INTO keys (name, digest) VALUES (?, ?)", [name, digest(key.encode())])
    return key


def revoke_key(database: Database, name: str) -> bool:
    """Delete a key, and tell whether there was one."""
    return bool(database.execute("DELETE FROM keys WHERE name = ?", [name]).rowcount)


def key_names(database: Database) -> list[str]:
    return database.column("SELECT name FROM keys ORDER BY name")


def holder_of(database: Database, key: str) -> str | None:
    """Return the name of a key, or None if it is not valid."""
    query = "SELECT name FROM keys WHERE digest = ?"
    return next(iter(database.column(query, [digest(key.encode())])), None)


def digest(secret: bytes) -> bytes:
    """Hash a secret. Secrets are long and random, so they need no salt or stretching."""
    return hashlib.sha256(secret).digest()
