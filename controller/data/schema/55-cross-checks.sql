-- A cluster's retry on a second engine, beside runs of the same job on the engine where it was seen.
CREATE TABLE cross_checks (
    cluster_id INTEGER PRIMARY KEY REFERENCES clusters ON DELETE CASCADE,
    job TEXT NOT NULL, -- The key of the job on the second engine. Counts add up while it stays.
    cell TEXT NOT NULL, -- Its name.
    engine INTEGER NOT NULL,
    hits INTEGER NOT NULL,
    passes INTEGER NOT NULL,
    others INTEGER NOT NULL,
    control_hits INTEGER NOT NULL,
    control_runs INTEGER NOT NULL,
    finished INTEGER NOT NULL, -- 0 if it was stopped before its budget was spent.
    problem TEXT -- Why it could not be retried.
);
