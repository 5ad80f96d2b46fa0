-- One row for each question that has been asked. Several commands can work on one at once, since
-- they only ever add to its counts.
CREATE TABLE bisections (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    key TEXT NOT NULL UNIQUE, -- A hash of the question.
    cluster_id INTEGER REFERENCES clusters, -- NULL for a command or a knob.
    fix INTEGER NOT NULL,
    setup TEXT NOT NULL, -- JSON: what was chosen at the start, and must not move.
    updated INTEGER NOT NULL,
    finished INTEGER NOT NULL DEFAULT 0,
    report TEXT -- JSON, as `farm bisect --json` prints it.
);
CREATE INDEX bisections_by_cluster ON bisections (cluster_id, fix, updated);

CREATE TABLE bisection_counts (
    bisection_id INTEGER NOT NULL REFERENCES bisections ON DELETE CASCADE,
    point TEXT NOT NULL, -- A commit, or a knob's value.
    series TEXT NOT NULL, -- Names the way it was run. Series are never pooled.
    phase INTEGER NOT NULL,
    hits INTEGER NOT NULL,
    passes INTEGER NOT NULL,
    others INTEGER NOT NULL,
    builds INTEGER NOT NULL,
    time INTEGER NOT NULL,
    problem TEXT, -- Why it could not be tested, the last time that was tried.
    PRIMARY KEY (bisection_id, point, series, phase)
) WITHOUT ROWID;
