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

-- Small artifacts. Large ones are files or, in a shared journal, chunks.
CREATE TABLE blobs (
    digest  TEXT PRIMARY KEY,
    content BYTEA NOT NULL
);

CREATE TABLE chunks (
    digest  TEXT NOT NULL,
    n       INTEGER NOT NULL,
    content BYTEA NOT NULL,
    PRIMARY KEY (digest, n)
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
CREATE INDEX projections_by_id ON projections (kind, id, project, workspace, seq) WHERE id <> '';
CREATE INDEX projections_by_scope ON projections (kind, project, workspace, seq) WHERE id <> '';
CREATE INDEX projections_by_parent ON projections (kind, parent, unsettled, seq) WHERE parent <> '';
CREATE INDEX projections_unsettled ON projections (kind, project, workspace, seq) WHERE unsettled = 1;

-- Starts and signals that Temporal may not have yet, each with the host that is to send it.
CREATE TABLE outbox (
    seq      BIGINT NOT NULL,
    workflow TEXT NOT NULL,
    subject  TEXT NOT NULL,
    signal   INTEGER NOT NULL,
    host     TEXT NOT NULL,
    PRIMARY KEY (seq, workflow, subject)
);

-- What each host of a shared journal last said of itself. It is no evidence. Times are in ms, by the server's clock.
CREATE TABLE presences (
    host    TEXT PRIMARY KEY,
    seen    BIGINT NOT NULL,
    lasting BIGINT NOT NULL,
    state   TEXT NOT NULL
);
