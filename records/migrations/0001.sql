CREATE TABLE meta (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

-- The authority. The columns before "entry" only index it.
CREATE TABLE entries (
    seq       BIGINT PRIMARY KEY,
    id        TEXT NOT NULL UNIQUE,
    type      TEXT NOT NULL,
    project   TEXT NOT NULL,
    workspace TEXT NOT NULL,
    execution TEXT NOT NULL,
    command   TEXT NOT NULL,
    quiet     INTEGER NOT NULL,
    entry     TEXT NOT NULL
);
CREATE INDEX entries_by_workspace ON entries (project, workspace, seq);
CREATE INDEX entries_by_project ON entries (project, seq);
CREATE INDEX entries_by_command ON entries (command, seq) WHERE command <> '';

-- Small artifacts. Large ones are files.
CREATE TABLE blobs (
    digest  TEXT PRIMARY KEY,
    content BYTEA NOT NULL
);

-- Derived from the entries alone. "seq" is the entry that first made the row.
CREATE TABLE projections (
    kind      TEXT NOT NULL,
    name      TEXT NOT NULL,
    id        TEXT NOT NULL,
    seq       BIGINT NOT NULL,
    project   TEXT NOT NULL,
    workspace TEXT NOT NULL,
    parent    TEXT NOT NULL,
    unsettled INTEGER NOT NULL,
    state     TEXT NOT NULL,
    PRIMARY KEY (kind, name)
);
CREATE INDEX projections_by_id ON projections (kind, id) WHERE id <> '';
CREATE INDEX projections_by_scope ON projections (kind, project, workspace, seq) WHERE id <> '';
CREATE INDEX projections_by_parent ON projections (kind, parent, unsettled, seq) WHERE parent <> '';
CREATE INDEX projections_unsettled ON projections (kind, project, workspace, seq) WHERE unsettled = 1;

-- Starts and signals that Temporal may not have yet.
CREATE TABLE outbox (
    seq      BIGINT NOT NULL,
    workflow TEXT NOT NULL,
    subject  TEXT NOT NULL,
    signal   INTEGER NOT NULL,
    PRIMARY KEY (seq, workflow, subject)
);
