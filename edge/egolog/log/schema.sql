CREATE TABLE log (
    device TEXT NOT NULL
) STRICT;
INSERT INTO log VALUES (lower(hex(randomblob(8))));

-- Each record lies on a timeline: a recording, or a boot of the device.
CREATE TABLE recordings (
    content TEXT PRIMARY KEY,
    source TEXT NOT NULL,
    wearer TEXT,
    clock TEXT,
    start TEXT -- ISO 8601 with offset
) STRICT;

CREATE TABLE boots (
    id TEXT PRIMARY KEY,
    number INTEGER NOT NULL, -- their order, which no clock is needed for
    seen REAL NOT NULL, -- the last second of it that was logged
    anchors TEXT NOT NULL CHECK (json_valid(anchors)) -- a list; empty while it is undated
) STRICT;

CREATE TABLE records (
    id TEXT PRIMARY KEY,
    revision INTEGER NOT NULL,
    kind TEXT NOT NULL CHECK (kind IN ('object', 'activity', 'coverage')),
    label TEXT NOT NULL,
    confidence REAL,
    objects TEXT NOT NULL CHECK (json_valid(objects)), -- a list
    corrected INTEGER NOT NULL,
    model TEXT NOT NULL,
    wearer TEXT,
    device TEXT NOT NULL,
    content TEXT,
    source_start REAL,
    source_end REAL,
    boot_id TEXT,
    boot_start REAL,
    boot_end REAL,
    clock TEXT NOT NULL,
    unix_start REAL,
    unix_end REAL,
    utc_offset INTEGER,
    timeline TEXT NOT NULL AS (coalesce(content, boot_id)),
    CHECK (coalesce(source_start <= source_end, boot_start <= boot_end, FALSE))
) STRICT;
CREATE INDEX records_by_timeline ON records (timeline);

CREATE TABLE tombstones (
    id TEXT PRIMARY KEY,
    revision INTEGER NOT NULL,
    reason TEXT NOT NULL
) STRICT;

-- Erasures and corrections, applied in order to whatever is found on the timeline later.
CREATE TABLE masks (
    timeline TEXT NOT NULL,
    position INTEGER NOT NULL,
    start REAL NOT NULL,
    end REAL NOT NULL,
    kind TEXT,
    label TEXT,
    PRIMARY KEY (timeline, position)
) STRICT;
