-- Format 2 has entries with members that a reader of format 1 would refuse.
-- It adds the projections of mirrors.go, which the migration makes from the others.

-- Requests on their way to the host that has a workspace's files, and their answers. They are no evidence.
CREATE TABLE errands (
    id      TEXT PRIMARY KEY,
    sender  TEXT NOT NULL,
    holder  TEXT NOT NULL,
    taken   INTEGER NOT NULL,
    request BYTEA NOT NULL,
    answer  BYTEA
);
