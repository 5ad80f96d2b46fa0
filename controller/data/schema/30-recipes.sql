-- How to bring a cluster on again, from shrinking one of its failures.
CREATE TABLE recipes (
    cluster_id INTEGER PRIMARY KEY REFERENCES clusters ON DELETE CASCADE,
    failure_id INTEGER NOT NULL, -- The one that was shrunk. It may since have been deleted.
    cell_id INTEGER NOT NULL,
    commit_id INTEGER NOT NULL,
    seed INTEGER NOT NULL,
    plan BLOB, -- NULL if it needs no stalls, or none were found that help.
    hits INTEGER NOT NULL,
    runs INTEGER NOT NULL,
    deadline INTEGER NOT NULL, -- It also fails when the whole process is merely paused.
    stalls TEXT NOT NULL, -- JSON: the plan's stalls, by symbol and source position.
    suspects TEXT NOT NULL, -- JSON
    attempts INTEGER NOT NULL DEFAULT 1,
    newest_failure INTEGER NOT NULL -- When it was last attempted.
);
