-- Edits are kept apart from what the model found, and each model's classes are listed.

DROP VIEW entries;
DROP VIEW corrections;

-- `records` holds what the model found. A row is hidden while `edited_records` stands in for it.
ALTER TABLE records RENAME COLUMN timeline TO timeline_id;
ALTER TABLE records ADD COLUMN hidden INTEGER NOT NULL DEFAULT 0;
CREATE INDEX hidden_records ON records (timeline_id) WHERE hidden;

-- The files of a recording in several parts share a sequence, which is the first one's content.
ALTER TABLE recordings ADD COLUMN sequence TEXT;
ALTER TABLE recordings ADD COLUMN offset_s REAL NOT NULL DEFAULT 0;
CREATE INDEX recordings_by_sequence ON recordings (sequence);

-- A file that is edited in place keeps its `content`. This is the digest that it has now.
ALTER TABLE recordings ADD COLUMN digest TEXT;

-- Later digests of a file, and digests of its pictures together with its path.
CREATE TABLE file_keys (key TEXT PRIMARY KEY, timeline_id TEXT NOT NULL) STRICT;

-- Every path that a file was run from. The camera's own video stands for a span of its boot.
CREATE TABLE sources (
    timeline_id TEXT NOT NULL,
    path TEXT NOT NULL,
    size INTEGER,
    start REAL NOT NULL,
    end REAL NOT NULL,
    PRIMARY KEY (timeline_id, path)
) STRICT;
UPDATE recordings SET source = '', wearer = NULL, clock = NULL, start = NULL
WHERE content NOT IN (SELECT timeline_id FROM records);
INSERT INTO sources SELECT content, source, NULL, 0, 1e11 FROM recordings WHERE source != '';

-- Takes that a person has removed, which the hub is to remove too.
CREATE TABLE erased_videos (
    name TEXT PRIMARY KEY,
    sent INTEGER NOT NULL DEFAULT (-1 - abs(random() / 2))
) STRICT;

CREATE VIEW timeline_parts AS
SELECT content AS timeline_id, content AS name, sequence, offset_s FROM recordings
UNION ALL SELECT id, id, NULL, 0.0 FROM boots;

-- Erased seconds of a timeline, which are also cut out of whatever is found there later.
CREATE TABLE erasures (
    timeline_id TEXT NOT NULL,
    start REAL NOT NULL,
    end REAL NOT NULL,
    keeps_takes INTEGER NOT NULL DEFAULT 0, -- video for training was spared
    wearer TEXT, -- of a file, as `run --wearer` gave it
    sent INTEGER NOT NULL DEFAULT (-1 - abs(random() / 2))
) STRICT;
CREATE INDEX erasures_by_timeline ON erasures (timeline_id);
INSERT INTO erasures (timeline_id, start, end, sent)
SELECT timeline, start, end, sent FROM masks WHERE kind ISNULL ORDER BY timeline, position;

CREATE TABLE edits (
    timeline_id TEXT NOT NULL,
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
    synced INTEGER NOT NULL, -- it was made elsewhere, which happens only on a hub
    sent INTEGER NOT NULL DEFAULT (-1 - abs(random() / 2)),
    UNIQUE (timeline_id, id)
) STRICT;
CREATE INDEX edits_by_sent ON edits (sent);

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
    timeline_id TEXT NOT NULL,
    last_edit TEXT,
    person TEXT NOT NULL AS (coalesce(wearer, '/' || device)),
    UNIQUE (timeline_id, id)
) STRICT;
CREATE INDEX edited_by_id ON edited_records (id);
CREATE INDEX edited_by_person ON edited_records (person, unix_start);
CREATE INDEX long_edited ON edited_records (person, unix_end) WHERE unix_end - unix_start > 86400;

-- The diary, as every reader sees it.
CREATE VIEW entries AS
SELECT records.id, records.revision, kind, label, confidence, objects, corrected, model,
    records.wearer, device, records.content, source_start, source_end, boot_id, boot_start,
    boot_end, records.clock, unix_start, unix_end, utc_offset, timeline_id, person,
    CAST(NULL AS TEXT) AS last_edit, source, digest, boots.number AS boot_number
FROM records LEFT JOIN recordings USING (content) LEFT JOIN boots ON boots.id = boot_id
WHERE NOT hidden
UNION ALL
SELECT edited.id, edited.revision, kind, label, confidence, objects, corrected, model,
    edited.wearer, device, edited.content, source_start, source_end, boot_id, boot_start,
    boot_end, edited.clock, unix_start, unix_end, utc_offset, timeline_id, person,
    last_edit, source, digest, boots.number
FROM edited_records AS edited
LEFT JOIN recordings USING (content) LEFT JOIN boots ON boots.id = boot_id;

-- A class is `declared` if it comes from the model's own list. Otherwise the model has found it.
CREATE TABLE model_classes (
    model TEXT NOT NULL,
    kind TEXT NOT NULL,
    label TEXT NOT NULL,
    declared INTEGER NOT NULL,
    PRIMARY KEY (model, kind, label)
) STRICT;
INSERT INTO model_classes
SELECT DISTINCT model, kind, label, 0 FROM records WHERE kind != 'coverage' AND NOT corrected;

-- `egolog.log.old_corrections` turns these into edits, in the same transaction.
CREATE TEMP TABLE old_masks AS
SELECT timeline AS timeline_id, start, end, kind, label FROM masks WHERE kind NOTNULL
ORDER BY timeline, position;
CREATE TEMP TABLE old_corrected AS SELECT * FROM records WHERE corrected;
DROP TABLE masks;
