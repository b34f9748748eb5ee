CREATE TABLE log (
    secret TEXT NOT NULL, -- its digest is the device's id, and showing it to a hub proves that
    wiped TEXT -- the id of the hub's order on which the log was last emptied
) STRICT;
INSERT INTO log VALUES (lower(hex(randomblob(16))), NULL);

-- The batches that the hub has confirmed. In the tables below, `sent` is the number of the one that
-- held the row. Until then it is negative and random, so a row that changed meanwhile is told apart.
CREATE TABLE receipts (
    number INTEGER PRIMARY KEY,
    id INTEGER NOT NULL,
    time REAL NOT NULL, -- by the hub's clock
    pruned INTEGER NOT NULL DEFAULT 0 -- how many of its records the device no longer has
) STRICT;

-- Each record lies on a timeline: a recording, or a boot of the device.
CREATE TABLE recordings (
    content TEXT PRIMARY KEY,
    source TEXT NOT NULL,
    wearer TEXT,
    clock TEXT,
    start TEXT, -- ISO 8601 with offset
    sent INTEGER NOT NULL DEFAULT (-1 - abs(random() / 2))
) STRICT;

CREATE TABLE boots (
    id TEXT PRIMARY KEY,
    number INTEGER NOT NULL, -- their order, which no clock is needed for
    seen REAL NOT NULL, -- the last second of it that was logged
    anchors TEXT NOT NULL CHECK (json_valid(anchors)), -- a list; empty while it is undated
    revision INTEGER NOT NULL, -- of the anchors
    board TEXT NOT NULL,
    sent INTEGER NOT NULL DEFAULT (-1 - abs(random() / 2))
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
    sent INTEGER NOT NULL DEFAULT (-1 - abs(random() / 2)),
    timeline TEXT NOT NULL AS (coalesce(content, boot_id)),
    person TEXT NOT NULL AS (coalesce(wearer, '/' || device)), -- no wearer's name has a slash
    CHECK (coalesce(source_start <= source_end, boot_start <= boot_end, FALSE))
) STRICT;
CREATE INDEX records_by_timeline ON records (timeline);
CREATE INDEX records_by_person ON records (person, unix_start);
CREATE INDEX long_records ON records (person, unix_end) WHERE unix_end - unix_start > 86400;
CREATE INDEX records_by_sent ON records (sent);

CREATE TABLE tombstones (
    id TEXT PRIMARY KEY,
    revision INTEGER NOT NULL,
    reason TEXT NOT NULL,
    sent INTEGER NOT NULL DEFAULT (-1 - abs(random() / 2))
) STRICT;
CREATE INDEX tombstones_by_sent ON tombstones (sent);

-- Erasures and corrections, applied in order to whatever is found on the timeline later.
CREATE TABLE masks (
    timeline TEXT NOT NULL,
    position INTEGER NOT NULL,
    start REAL NOT NULL,
    end REAL NOT NULL,
    kind TEXT,
    label TEXT,
    sent INTEGER NOT NULL DEFAULT (-1 - abs(random() / 2)),
    PRIMARY KEY (timeline, position)
) STRICT;

CREATE VIEW entries AS
SELECT records.*, source, timeline AS line, boots.number AS boot_number FROM records
LEFT JOIN recordings USING (content) LEFT JOIN boots ON boots.id = boot_id;

CREATE VIEW corrections AS SELECT timeline AS line, start, end, kind FROM masks WHERE kind NOTNULL;
