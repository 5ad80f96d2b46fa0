CREATE TABLE clusters (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    title TEXT NOT NULL,
    outcome INTEGER NOT NULL, -- Of its first failure.
    state TEXT NOT NULL DEFAULT 'open' CHECK (state IN ('open', 'known', 'ignored', 'fixed')),
    state_changed INTEGER,
    merged_into INTEGER REFERENCES clusters, -- If set, it has no failures of its own.
    ticket TEXT,
    note TEXT,
    -- Kept in step with `failures`. `count` is of search and repro runs.
    count INTEGER NOT NULL DEFAULT 0,
    archs INTEGER NOT NULL DEFAULT 0, -- A bit for each.
    first_seen INTEGER NOT NULL,
    last_seen INTEGER NOT NULL
);

CREATE TABLE signatures (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    key TEXT NOT NULL UNIQUE,
    version INTEGER NOT NULL,
    json TEXT NOT NULL,
    cluster_id INTEGER NOT NULL REFERENCES clusters
);
