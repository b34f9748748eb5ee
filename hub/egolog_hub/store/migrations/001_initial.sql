-- Times are Unix times, unless they are seconds of a timeline.

CREATE TABLE hub (
    certificate TEXT NOT NULL, -- PEM, with its private key
    host TEXT NOT NULL, -- where it last listened
    port INTEGER NOT NULL,
    retention_days REAL,
    erasures INTEGER NOT NULL DEFAULT 0 -- since the file was last rebuilt
) STRICT;

-- For people and programs that read and correct.
CREATE TABLE keys (name TEXT PRIMARY KEY, digest BLOB NOT NULL UNIQUE) STRICT;

CREATE TABLE invitations (
    digest BLOB PRIMARY KEY,
    name TEXT NOT NULL,
    wearer TEXT,
    hold_s REAL,
    expires REAL NOT NULL,
    used_by BLOB -- a token's digest
) STRICT;

-- Cards cloned from one share its token, and each board that they run on is a device.
CREATE TABLE devices (
    name TEXT PRIMARY KEY COLLATE NOCASE,
    token BLOB, -- its digest; none if it is revoked, or the device's log was only imported
    board TEXT NOT NULL,
    hold_s REAL NOT NULL,
    wiped REAL NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX devices_by_token ON devices (token);

CREATE TABLE reports (
    device TEXT PRIMARY KEY,
    time REAL NOT NULL,
    status TEXT NOT NULL, -- JSON
    held INTEGER NOT NULL,
    lost INTEGER NOT NULL,
    waiting TEXT
) STRICT;

CREATE TABLE receipts (id INTEGER PRIMARY KEY) STRICT;

CREATE TABLE assignments (
    device TEXT NOT NULL,
    start REAL NOT NULL, -- it lasts until the next
    wearer TEXT,
    PRIMARY KEY (device, start)
) STRICT;

CREATE TABLE withdrawn (wearer TEXT PRIMARY KEY) STRICT;

CREATE TABLE handovers (
    device TEXT PRIMARY KEY,
    id TEXT NOT NULL,
    wearer TEXT,
    sync_first INTEGER NOT NULL
) STRICT;

-- A log is named by the digest of its secret, and only who shows that can write its rows.
-- Between two wipes of the device, it holds nothing from before `since` or after `until`.
CREATE TABLE logs (
    id TEXT NOT NULL,
    device TEXT NOT NULL,
    since REAL NOT NULL,
    until REAL,
    PRIMARY KEY (id, device)
) STRICT;

-- A boot or a recording. A log's boots arrive in their order.
CREATE TABLE timelines (
    number INTEGER PRIMARY KEY,
    log TEXT NOT NULL,
    id TEXT NOT NULL,
    device TEXT NOT NULL,
    arrived REAL NOT NULL,
    source TEXT, -- a recording's path; none for a boot
    seen REAL NOT NULL DEFAULT 0,
    anchors TEXT NOT NULL DEFAULT '[]', -- the device's
    revision INTEGER NOT NULL DEFAULT 0, -- of those
    manual TEXT, -- an anchor that a person gave here
    UNIQUE (log, id)
) STRICT;

-- As in a device's log, but `device` is its name here. Where a mask or a change of wearer cuts a
-- record, further pieces have its id, a dot and their start.
CREATE TABLE records (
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
    log TEXT NOT NULL,
    line INTEGER NOT NULL, -- its timeline's number
    received INTEGER NOT NULL, -- the device's revision
    named INTEGER NOT NULL, -- the device gave the wearer, so no assignment does
    pinned INTEGER NOT NULL, -- corrected here, so the device's revisions do not replace it
    person TEXT NOT NULL AS (coalesce(wearer, '/' || device)), -- no wearer's name has a slash
    UNIQUE (log, id)
) STRICT;
CREATE INDEX records_by_line ON records (line);
CREATE INDEX records_by_person ON records (person, unix_start);
CREATE INDEX long_records ON records (person, unix_end) WHERE unix_end - unix_start > 86400;

CREATE TABLE tombstones (
    log TEXT NOT NULL,
    id TEXT NOT NULL,
    PRIMARY KEY (log, id)
) STRICT, WITHOUT ROWID;

CREATE TABLE masks (
    line INTEGER NOT NULL,
    start REAL NOT NULL,
    end REAL NOT NULL,
    kind TEXT,
    label TEXT
) STRICT;
CREATE INDEX masks_by_line ON masks (line);

CREATE TABLE uploads (
    log TEXT NOT NULL,
    name TEXT NOT NULL,
    line INTEGER, -- none if its boot is unknown
    start REAL NOT NULL,
    end REAL NOT NULL,
    wearer TEXT,
    time REAL NOT NULL, -- when it was recorded, or else when it arrived
    size INTEGER NOT NULL,
    path TEXT, -- under `uploads`; none once it is erased, and never to be taken again
    PRIMARY KEY (log, name)
) STRICT;
CREATE INDEX uploads_by_line ON uploads (line);

CREATE TABLE models (sha256 TEXT PRIMARY KEY, content BLOB NOT NULL) STRICT;

CREATE TABLE deployments (
    device TEXT PRIMARY KEY,
    id TEXT NOT NULL,
    sha256 TEXT NOT NULL,
    outcome TEXT -- none until the device has tried it
) STRICT;

CREATE VIEW entries AS
SELECT records.*, source, line AS boot_number FROM records JOIN timelines ON number = line;

CREATE VIEW corrections AS SELECT line, start, end, kind FROM masks WHERE kind NOTNULL;
