-- One row for each `farm worker` process.
CREATE TABLE worker_sessions (
    instance TEXT PRIMARY KEY,
    worker_id INTEGER NOT NULL REFERENCES workers,
    slots INTEGER NOT NULL,
    engines TEXT NOT NULL, -- JSON: the architectures of each.
    builds INTEGER NOT NULL,
    started INTEGER NOT NULL,
    last_seen INTEGER NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('working', 'idle', 'draining', 'left')),
    last_result INTEGER NOT NULL DEFAULT 0, -- Its results up to this number are stored.
    wanted TEXT NOT NULL DEFAULT '[]' -- JSON: the last answer's, in case that was lost.
) WITHOUT ROWID;
