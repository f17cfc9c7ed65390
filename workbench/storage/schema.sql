PRAGMA journal_mode = WAL;

CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);

-- An import's files count once its row is here, and stop counting when it is taken back.
CREATE TABLE imports (
    id INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,
    file TEXT NOT NULL,
    digest TEXT NOT NULL,
    folder TEXT NOT NULL,
    added INTEGER NOT NULL,
    known INTEGER NOT NULL,
    rejected INTEGER NOT NULL,
    author TEXT NOT NULL,
    at TEXT NOT NULL,
    taken_back_at TEXT
);

-- Digests of deleted users' ids, so that an overlapping export cannot bring them back.
CREATE TABLE forgotten_users (digest TEXT PRIMARY KEY) WITHOUT ROWID;

CREATE TABLE venues (
    venue_id TEXT PRIMARY KEY,
    queue_order INTEGER NOT NULL,  -- its place in the random order of the labeling queue
    -- From venue files:
    listed INTEGER NOT NULL DEFAULT 0,
    name TEXT,
    category TEXT,
    chain TEXT,
    country TEXT,
    address TEXT,
    lat REAL,  -- the imported pin, which is never the workspace's own output
    lon REAL,
    extra TEXT NOT NULL DEFAULT '{}',
    -- From check-in files:
    checkins INTEGER NOT NULL DEFAULT 0,
    key INTEGER,  -- what the check-in files are sorted by
    centre_lat REAL,  -- roughly where its check-ins are; never used for a pin
    centre_lon REAL,
    -- From venue files again:
    file_lat REAL,  -- the latest file's pin, even if it is the workspace's own output
    file_lon REAL,
    file_pin_import INTEGER,  -- the import that last changed it
    closed INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX venues_by_queue_order ON venues (queue_order);
CREATE INDEX venues_by_category ON venues (category, queue_order);
CREATE INDEX venues_by_country ON venues (country, queue_order);
CREATE INDEX venues_by_place ON venues (coalesce(centre_lat, lat), coalesce(centre_lon, lon));

-- The rows of a venue file whose pin the workspace itself had written.
CREATE TABLE own_output_rows (
    import_id INTEGER NOT NULL REFERENCES imports,
    venue_id TEXT NOT NULL,
    PRIMARY KEY (import_id, venue_id)
) WITHOUT ROWID;

CREATE TABLE revisions (
    id INTEGER PRIMARY KEY,
    venue_id TEXT NOT NULL,
    action TEXT NOT NULL,
    author TEXT NOT NULL,
    at TEXT NOT NULL,
    venue_shape BLOB,  -- WKB, in degrees
    block_shape BLOB,
    venue_source TEXT,
    block_source TEXT,
    picked TEXT,
    note TEXT NOT NULL,
    seconds REAL,
    request TEXT UNIQUE,  -- makes a save that is sent twice count once
    import_id INTEGER REFERENCES imports
);
CREATE INDEX revisions_by_venue ON revisions (venue_id, id);
CREATE INDEX revisions_by_author ON revisions (author, id);
CREATE INDEX revisions_skipped ON revisions (note) WHERE action IN ('skip', 'report');
CREATE TRIGGER revisions_never_change BEFORE UPDATE ON revisions
BEGIN SELECT raise(ABORT, 'revisions are append-only'); END;
CREATE TRIGGER revisions_never_go BEFORE DELETE ON revisions
BEGIN SELECT raise(ABORT, 'revisions are append-only'); END;

-- What each venue's revisions add up to, rewritten in the transaction that appends one.
CREATE TABLE label_states (
    venue_id TEXT PRIMARY KEY,
    state TEXT NOT NULL,
    revision_id INTEGER REFERENCES revisions,  -- the label that counts, if one does
    lat REAL,  -- of that label's venue shape
    lon REAL
);
CREATE INDEX label_states_by_state ON label_states (state);
CREATE INDEX label_states_by_place ON label_states (lat, lon);

CREATE TABLE drafts (
    venue_id TEXT NOT NULL,
    author TEXT NOT NULL,
    body TEXT NOT NULL,
    at TEXT NOT NULL,
    PRIMARY KEY (author, venue_id)
);

CREATE TABLE leases (venue_id TEXT PRIMARY KEY, author TEXT NOT NULL, expires REAL NOT NULL);

-- Why a person has, or once had, a venue. A row is never deleted.
CREATE TABLE assignments (
    venue_id TEXT NOT NULL,
    author TEXT NOT NULL,
    task TEXT NOT NULL,
    done INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (author, venue_id)
) WITHOUT ROWID;
CREATE INDEX assignments_by_venue ON assignments (venue_id);

-- Venues that somebody put ahead of the random ones in the labeling queue.
CREATE TABLE listed_venues (
    position INTEGER PRIMARY KEY,
    venue_id TEXT NOT NULL UNIQUE,
    added_by TEXT NOT NULL
);

-- Labelled venues that people are given unknowingly, to measure their accuracy.
CREATE TABLE gold_venues (venue_id TEXT PRIMARY KEY, added_by TEXT NOT NULL);

CREATE TABLE gold_answers (
    venue_id TEXT NOT NULL,
    author TEXT NOT NULL,
    at TEXT NOT NULL,
    venue_shape BLOB,
    block_shape BLOB,
    is_correct INTEGER NOT NULL,
    seconds REAL,
    PRIMARY KEY (venue_id, author)
);

CREATE TABLE splits (venue_id TEXT PRIMARY KEY, split TEXT NOT NULL);

-- The unlabelled venues that the latest run is least sure of.
CREATE TABLE uncertain_venues (venue_id TEXT PRIMARY KEY, confidence REAL NOT NULL);

-- Labelled venues that may have relocated. Each is queued once.
CREATE TABLE rechecks (venue_id TEXT PRIMARY KEY, done INTEGER NOT NULL DEFAULT 0);

-- A stack: `apply` uses the run on top, and rolling back pops it.
CREATE TABLE promotions (
    id INTEGER PRIMARY KEY,
    run TEXT NOT NULL,
    author TEXT NOT NULL,
    at TEXT NOT NULL,
    rolled_back_at TEXT,
    replaced_run TEXT  -- the run that was in use until then
);

CREATE TABLE run_notes (run TEXT PRIMARY KEY, note TEXT NOT NULL);

-- One press of a key or a button, which decides one pin or many, and is undone as a whole.
CREATE TABLE acts (
    id INTEGER PRIMARY KEY,
    decision TEXT NOT NULL,
    comment TEXT NOT NULL,
    author TEXT NOT NULL,
    at TEXT NOT NULL,
    request TEXT UNIQUE,
    undoes INTEGER UNIQUE REFERENCES acts,
    last_revision INTEGER NOT NULL DEFAULT 0  -- the newest label revision at the time
);

CREATE TABLE decisions (
    act INTEGER NOT NULL REFERENCES acts,
    venue_id TEXT NOT NULL,
    lat REAL,  -- the pin that was accepted, rejected or placed
    lon REAL,
    before_lat REAL,  -- the pin that a rejection keeps, or goes back to
    before_lon REAL,
    other_venue_id TEXT,  -- for a decision on whether two venues are one
    PRIMARY KEY (act, venue_id)
) WITHOUT ROWID;
CREATE INDEX decisions_by_venue ON decisions (venue_id);

-- A release's pins are in its file, which counts once its row is here.
CREATE TABLE releases (
    number INTEGER PRIMARY KEY,
    run TEXT,
    author TEXT NOT NULL,
    at TEXT NOT NULL,
    note TEXT NOT NULL,
    last_import INTEGER NOT NULL,  -- the newest import that it knew of
    venues INTEGER NOT NULL,
    changed INTEGER NOT NULL,
    held INTEGER NOT NULL
);
