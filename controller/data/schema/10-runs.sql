-- Times are microseconds, since 1970 where they are moments. Architectures, engines, purposes,
-- outcomes and artifact kinds are the values of their enums.

CREATE TABLE cells (
    id INTEGER PRIMARY KEY,
    test TEXT NOT NULL,
    arch INTEGER NOT NULL,
    config TEXT NOT NULL,
    flavour TEXT NOT NULL,
    quarantined INTEGER NOT NULL DEFAULT 0,
    planned INTEGER NOT NULL DEFAULT 0, -- When a run last meant to cover it.
    untested TEXT, -- Why it was not really tested the last time it was tried; NULL if it was.
    UNIQUE (test, arch, config, flavour)
);

-- What was tested. Row 1 stands for existing binaries. A local build, a patch or a revision off the
-- branch is `local`, and is kept out of the branch's rates.
CREATE TABLE commits (
    id INTEGER PRIMARY KEY,
    sha TEXT NOT NULL, -- '' if there is none.
    folder TEXT NOT NULL DEFAULT '', -- The build's, if the user gave one.
    local INTEGER NOT NULL DEFAULT 0,
    subject TEXT,
    author TEXT,
    time INTEGER NOT NULL DEFAULT 0,
    UNIQUE (sha, folder)
);
INSERT INTO commits (id, sha) VALUES (1, '');

-- Row 1 is the controller's own slots.
CREATE TABLE workers (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE
);
INSERT INTO workers (id, name) VALUES (1, 'local');

CREATE TABLE builds (
    id INTEGER PRIMARY KEY,
    commit_id INTEGER NOT NULL REFERENCES commits,
    arch INTEGER NOT NULL,
    flavour TEXT NOT NULL,
    finished INTEGER NOT NULL,
    time INTEGER NOT NULL,
    problem TEXT, -- NULL if it succeeded.
    log TEXT, -- A blob.
    revisions TEXT, -- Of the other repositories: NAME=sha, with spaces between.
    UNIQUE (commit_id, arch, flavour)
);
CREATE INDEX builds_by_log ON builds (log);

-- The lasting facts. Every run is counted here, so that old rows of `runs` can go.
CREATE TABLE counts (
    cell_id INTEGER NOT NULL REFERENCES cells,
    day INTEGER NOT NULL, -- Since 1970, UTC.
    commit_id INTEGER NOT NULL REFERENCES commits,
    worker_id INTEGER NOT NULL REFERENCES workers,
    engine INTEGER NOT NULL,
    purpose INTEGER NOT NULL,
    stalls INTEGER NOT NULL,
    warm INTEGER NOT NULL,
    passed INTEGER NOT NULL,
    failed INTEGER NOT NULL,
    skipped INTEGER NOT NULL,
    infra INTEGER NOT NULL,
    wall INTEGER NOT NULL,
    cpu INTEGER NOT NULL,
    PRIMARY KEY (cell_id, day, commit_id, worker_id, engine, purpose, stalls, warm)
) WITHOUT ROWID;

-- The sums of `counts` for each purpose.
CREATE TABLE totals (
    purpose INTEGER PRIMARY KEY,
    passed INTEGER NOT NULL,
    failed INTEGER NOT NULL,
    skipped INTEGER NOT NULL,
    infra INTEGER NOT NULL,
    cpu INTEGER NOT NULL
);

CREATE TABLE jobs (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    offered INTEGER NOT NULL DEFAULT 0, -- When a worker was last given it.
    json TEXT NOT NULL
);

CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    cell_id INTEGER NOT NULL REFERENCES cells,
    commit_id INTEGER NOT NULL REFERENCES commits,
    worker_id INTEGER NOT NULL REFERENCES workers,
    engine INTEGER NOT NULL,
    purpose INTEGER NOT NULL,
    stalls INTEGER NOT NULL,
    warm INTEGER NOT NULL,
    finished INTEGER NOT NULL,
    seed INTEGER NOT NULL,
    outcome INTEGER NOT NULL,
    wall INTEGER NOT NULL,
    cpu INTEGER NOT NULL,
    -- Only for runs that did not pass:
    reason TEXT,
    timeout INTEGER,
    job_id INTEGER REFERENCES jobs -- NULL for an imported result.
);
CREATE INDEX runs_not_passed ON runs (cell_id, id) WHERE outcome != 0;

-- Of runs that failed with stalls. They are apart so that dropping them frees whole pages.
CREATE TABLE run_stalls (
    run_id INTEGER PRIMARY KEY REFERENCES runs,
    stall_plan BLOB,
    stall_trace BLOB
);

-- The cases of tests that have a results file, over their search runs.
CREATE TABLE cases (
    cell_id INTEGER NOT NULL REFERENCES cells,
    name TEXT NOT NULL,
    passed INTEGER NOT NULL,
    failed INTEGER NOT NULL,
    untested INTEGER NOT NULL,
    PRIMARY KEY (cell_id, name)
) WITHOUT ROWID;

CREATE TABLE artifacts (
    run_id INTEGER NOT NULL REFERENCES runs,
    kind INTEGER NOT NULL,
    name TEXT NOT NULL,
    hash TEXT NOT NULL, -- Of a blob in .farm/blobs.
    size INTEGER NOT NULL,
    PRIMARY KEY (run_id, kind, name)
) WITHOUT ROWID;
CREATE INDEX artifacts_by_hash ON artifacts (hash);
CREATE TRIGGER run_dropped AFTER DELETE ON runs WHEN old.outcome != 0 BEGIN
    DELETE FROM artifacts WHERE run_id = old.id;
END;

CREATE TABLE failures (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    run_id INTEGER NOT NULL REFERENCES runs,
    signature_id INTEGER NOT NULL REFERENCES signatures,
    cluster_id INTEGER NOT NULL REFERENCES clusters,
    case_name TEXT,
    evidence_id INTEGER NOT NULL REFERENCES evidence
);
CREATE INDEX failures_by_run ON failures (run_id);
CREATE INDEX failures_by_cluster ON failures (cluster_id, id);

-- The failures whose run has a core, kept in step with `artifacts` and `failures`.
CREATE TABLE kept_cores (
    failure_id INTEGER PRIMARY KEY REFERENCES failures,
    run_id INTEGER NOT NULL REFERENCES runs,
    cluster_id INTEGER NOT NULL REFERENCES clusters,
    arch INTEGER NOT NULL
);
CREATE INDEX kept_cores_by_cluster ON kept_cores (cluster_id, arch);

CREATE TRIGGER core_kept AFTER INSERT ON artifacts WHEN new.kind = 1 BEGIN
    INSERT OR IGNORE INTO kept_cores
    SELECT failures.id, run_id, cluster_id, arch
    FROM failures JOIN runs ON runs.id = run_id JOIN cells ON cells.id = cell_id
    WHERE run_id = new.run_id;
END;
CREATE TRIGGER core_dropped AFTER DELETE ON artifacts WHEN old.kind = 1 BEGIN
    DELETE FROM kept_cores WHERE failure_id IN (SELECT id FROM failures WHERE run_id = old.run_id);
END;
CREATE TRIGGER core_moved AFTER UPDATE OF cluster_id ON failures BEGIN
    UPDATE kept_cores SET cluster_id = new.cluster_id WHERE failure_id = new.id;
END;

CREATE TABLE evidence (
    id INTEGER PRIMARY KEY,
    hash TEXT NOT NULL UNIQUE,
    json TEXT NOT NULL
);

-- What the scheduler remembers of each cell's search runs.
CREATE TABLE cell_history (
    cell_id INTEGER PRIMARY KEY REFERENCES cells,
    runs INTEGER NOT NULL,
    passed INTEGER NOT NULL,
    hangs INTEGER NOT NULL,
    wall INTEGER NOT NULL,
    longest_pass INTEGER NOT NULL,
    peak_memory INTEGER NOT NULL,
    last_run INTEGER NOT NULL,
    commit_id INTEGER NOT NULL REFERENCES commits, -- Of the last run.
    spent INTEGER NOT NULL, -- Like `wall`, but the time on earlier commits counts for less.
    cold INTEGER NOT NULL DEFAULT 0 -- Its warm and cold runs disagreed.
);
