-- Edits are kept apart from what the model found, and each model's classes are listed.

DROP VIEW entries;
DROP VIEW corrections;
ALTER TABLE records RENAME COLUMN line TO timeline_id;
ALTER TABLE uploads RENAME COLUMN line TO timeline_id;

-- `records` holds what the model found. A row is hidden while `edited_records` stands in for it.
-- The column that marked a row as corrected here is reused, which spares rewriting every row.
ALTER TABLE records RENAME COLUMN pinned TO hidden;
CREATE INDEX hidden_records ON records (timeline_id) WHERE hidden;

-- The files of a recording in several parts share a sequence, which is the first one's number.
ALTER TABLE timelines ADD COLUMN sequence INTEGER;
ALTER TABLE timelines ADD COLUMN offset_s REAL NOT NULL DEFAULT 0;
CREATE INDEX timelines_by_sequence ON timelines (sequence);

-- A file that is edited in place keeps its id. This is the digest that it has now.
ALTER TABLE timelines ADD COLUMN digest TEXT;
CREATE INDEX timelines_by_id ON timelines (id);

-- The path of a file of which nothing is left is blank.
UPDATE timelines SET source = '' WHERE source NOTNULL AND number IN (SELECT line FROM masks)
AND number NOT IN (SELECT timeline_id FROM records);

-- Only a device knows which of its own videos it has run.
CREATE VIEW sources (timeline_id, path, start, end) AS SELECT '', '', 0, 0 WHERE FALSE;

-- The wearer that a device gave a record, if that is another device's wearer.
ALTER TABLE records ADD COLUMN claimed TEXT;
CREATE INDEX claimed_records ON records (claimed, device) WHERE claimed NOTNULL;

-- The last time on the hub's clock that was plausible, and the rows that a device sent malformed.
ALTER TABLE hub ADD COLUMN clock REAL;
ALTER TABLE devices ADD COLUMN rejected INTEGER NOT NULL DEFAULT 0;

CREATE VIEW timeline_parts AS
SELECT number AS timeline_id, id AS name, sequence, offset_s FROM timelines;

-- Erased seconds of a timeline, which are also cut out of whatever arrives later.
CREATE TABLE erasures (
    timeline_id INTEGER NOT NULL,
    start REAL NOT NULL,
    end REAL NOT NULL,
    keeps_takes INTEGER NOT NULL DEFAULT 0, -- video for training is spared
    ordered INTEGER NOT NULL DEFAULT 0, -- the device has yet to erase this too
    asked_by TEXT -- if it began on the device: the file's named wearer then, or blank for none
) STRICT;
CREATE INDEX erasures_by_timeline ON erasures (timeline_id);
CREATE INDEX ordered_erasures ON erasures (timeline_id) WHERE ordered;
INSERT INTO erasures (timeline_id, start, end)
SELECT line, start, end FROM masks WHERE kind ISNULL ORDER BY rowid;

CREATE TABLE edits (
    timeline_id INTEGER NOT NULL,
    id TEXT NOT NULL,
    event_id TEXT NOT NULL,
    position INTEGER NOT NULL,
    action TEXT NOT NULL,
    before TEXT CHECK (before ISNULL OR json_valid(before)),
    after TEXT CHECK (after ISNULL OR json_valid(after)),
    exclusive INTEGER NOT NULL,
    model TEXT NOT NULL,
    revision INTEGER NOT NULL,
    author TEXT NOT NULL,
    time REAL,
    undone_by TEXT,
    undone_at REAL,
    synced INTEGER NOT NULL, -- it was made on the device
    UNIQUE (timeline_id, id)
) STRICT;

-- The rows of the diary that differ from `records`. They are computed from `records` and `edits`.
CREATE TABLE edited_records (
    id TEXT NOT NULL,
    revision INTEGER NOT NULL,
    kind TEXT NOT NULL,
    label TEXT NOT NULL,
    confidence REAL,
    objects TEXT NOT NULL,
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
    timeline_id INTEGER NOT NULL,
    last_edit TEXT,
    person TEXT NOT NULL AS (coalesce(wearer, '/' || device)),
    UNIQUE (timeline_id, id)
) STRICT;
CREATE INDEX edited_by_person ON edited_records (person, unix_start);
CREATE INDEX long_edited ON edited_records (person, unix_end) WHERE unix_end - unix_start > 86400;

-- The diary, as every reader sees it.
CREATE VIEW entries AS
SELECT records.id, records.revision, kind, label, confidence, objects, corrected, model, wearer,
    records.device, content, source_start, source_end, boot_id, boot_start, boot_end, clock,
    unix_start, unix_end, utc_offset, timeline_id, person,
    CAST(NULL AS TEXT) AS last_edit, source, digest, timeline_id AS boot_number
FROM records JOIN timelines ON number = timeline_id WHERE NOT hidden
UNION ALL
SELECT edited.id, edited.revision, kind, label, confidence, objects, corrected, model, wearer,
    edited.device, content, source_start, source_end, boot_id, boot_start, boot_end, clock,
    unix_start, unix_end, utc_offset, timeline_id, person,
    last_edit, source, digest, timeline_id
FROM edited_records AS edited JOIN timelines ON number = timeline_id;

-- A class is `declared` if it comes from the model's own list. Otherwise the model has found it.
CREATE TABLE model_classes (
    model TEXT NOT NULL,
    kind TEXT NOT NULL,
    label TEXT NOT NULL,
    log TEXT NOT NULL, -- that told of it
    declared INTEGER NOT NULL,
    PRIMARY KEY (model, kind, label, log)
) STRICT;
INSERT INTO model_classes
SELECT DISTINCT model, kind, label, log, 0 FROM records WHERE kind != 'coverage' AND NOT corrected;

-- `egolog.log.old_corrections` turns these into edits, in the same transaction. What a device has
-- corrected stays a record, until that device is upgraded and sends its own edit.
CREATE TEMP TABLE old_masks AS
SELECT line AS timeline_id, start, end, kind, label FROM masks WHERE kind NOTNULL ORDER BY rowid;
CREATE TEMP TABLE old_corrected AS SELECT * FROM records WHERE hidden;
DROP TABLE masks;
