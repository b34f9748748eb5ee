-- `change` numbers the transaction that last wrote a row, so a copy can ask for what is new.

CREATE TABLE log (
    device TEXT NOT NULL,
    change INTEGER NOT NULL
) STRICT;
INSERT INTO log VALUES (lower(hex(randomblob(8))), 0);

CREATE TABLE recordings (
    content TEXT PRIMARY KEY,
    change INTEGER NOT NULL,
    source TEXT NOT NULL,
    wearer TEXT,
    clock TEXT,
    start TEXT -- ISO 8601 with offset
) STRICT;

CREATE TABLE records (
    id TEXT PRIMARY KEY,
    revision INTEGER NOT NULL,
    change INTEGER NOT NULL,
    kind TEXT NOT NULL,
    label TEXT NOT NULL,
    confidence REAL,
    objects TEXT NOT NULL, -- JSON list
    corrected INTEGER NOT NULL,
    model TEXT NOT NULL,
    wearer TEXT,
    device TEXT NOT NULL,
    content TEXT REFERENCES recordings,
    source_start REAL,
    source_end REAL,
    boot_id TEXT,
    boot_start REAL,
    boot_end REAL,
    clock TEXT NOT NULL,
    unix_start REAL,
    unix_end REAL,
    utc_offset INTEGER,
    CHECK (coalesce(source_start <= source_end, boot_start <= boot_end, FALSE))
) STRICT;
CREATE INDEX records_by_content ON records (content);

CREATE TABLE tombstones (
    id TEXT PRIMARY KEY,
    revision INTEGER NOT NULL,
    change INTEGER NOT NULL,
    reason TEXT NOT NULL
) STRICT;

-- Erasures and corrections, applied in order to every run over the recording.
CREATE TABLE masks (
    content TEXT NOT NULL REFERENCES recordings,
    position INTEGER NOT NULL,
    start REAL NOT NULL,
    end REAL NOT NULL,
    kind TEXT,
    label TEXT,
    PRIMARY KEY (content, position)
) STRICT;
