-- Sums of `counts` and `failures`, kept by triggers, so that no page has to read either. A run is
-- *rated* if it is a search run that passed or failed, on the branch, by a worker in good standing.
-- Every change reaches the sums through one of two views that serve as procedures: add_runs and
-- add_failures. The sums only ever move with the facts, so deleting a fact does not lower them.

-- The days on which a worker failed where others passed.
CREATE TABLE worker_flags (
    worker_id INTEGER NOT NULL REFERENCES workers,
    first_day INTEGER NOT NULL,
    last_day INTEGER, -- NULL while it lasts.
    rate REAL NOT NULL, -- Of all its runs, when it was flagged.
    reason TEXT NOT NULL,
    PRIMARY KEY (worker_id, first_day)
) WITHOUT ROWID;

-- How many runs there had been when workers were last compared.
CREATE TABLE worker_review (farm_runs INTEGER NOT NULL);
INSERT INTO worker_review VALUES (0);

-- What somebody should be told, once. `key` tells apart the alerts of one kind and cluster.
CREATE TABLE alerts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL CHECK (kind IN ('new', 'regression', 'reopened', 'culprit', 'gone')),
    cluster_id INTEGER NOT NULL REFERENCES clusters,
    key NOT NULL,
    time INTEGER NOT NULL,
    text TEXT NOT NULL,
    UNIQUE (cluster_id, kind, key)
);
CREATE INDEX alerts_by_time ON alerts (time);

-- What the last review of each cluster found.
CREATE TABLE trends (
    cluster_id INTEGER PRIMARY KEY REFERENCES clusters,
    reviewed INTEGER NOT NULL,
    farm_runs INTEGER NOT NULL, -- These two show whether there is anything new to review.
    count INTEGER NOT NULL,
    direction TEXT CHECK (direction IN ('rose', 'stopped')),
    text TEXT,
    from_commit INTEGER REFERENCES commits,
    to_commit INTEGER REFERENCES commits
);
CREATE INDEX trends_by_direction ON trends (direction) WHERE direction IS NOT NULL;

-- One row for each `farm run`.
CREATE TABLE nights (
    id INTEGER PRIMARY KEY,
    started INTEGER NOT NULL,
    ended INTEGER,
    coverage TEXT -- JSON, once it has ended. Only the latest night keeps it.
);
CREATE INDEX nights_by_start ON nights (started);

-- What reports need of the search runs whose rows have been dropped. A span starts with each day and
-- each of `nights`.
CREATE TABLE folded_runs (
    span INTEGER NOT NULL, -- When it starts.
    test TEXT NOT NULL,
    last INTEGER NOT NULL, -- When the last of these finished.
    passed INTEGER NOT NULL,
    skipped INTEGER NOT NULL,
    infra INTEGER NOT NULL,
    wall INTEGER NOT NULL,
    PRIMARY KEY (span, test)
) WITHOUT ROWID;

-- Each way of telling people, and the last alert that has been put in the outbox for it.
CREATE TABLE channels (
    name TEXT PRIMARY KEY,
    last_alert INTEGER NOT NULL
) WITHOUT ROWID;

-- A row stays until it has been delivered.
CREATE TABLE outbox (
    channel TEXT NOT NULL REFERENCES channels,
    alert_id INTEGER NOT NULL REFERENCES alerts,
    attempts INTEGER NOT NULL DEFAULT 0,
    next_try INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (channel, alert_id)
) WITHOUT ROWID;
CREATE TRIGGER alert_withdrawn AFTER DELETE ON alerts BEGIN
    DELETE FROM outbox WHERE alert_id = old.id;
END;

CREATE TABLE rate_cells (
    cell_id INTEGER NOT NULL,
    stalls INTEGER NOT NULL,
    runs INTEGER NOT NULL,
    failed INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (cell_id, stalls)
) WITHOUT ROWID;
CREATE INDEX rate_cells_by_failed ON rate_cells (stalls, failed DESC);

CREATE TABLE rate_tests (
    test TEXT NOT NULL,
    stalls INTEGER NOT NULL,
    runs INTEGER NOT NULL,
    failed INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (test, stalls)
) WITHOUT ROWID;
CREATE INDEX rate_tests_by_failed ON rate_tests (stalls, failed DESC);

CREATE TABLE rate_test_days (
    day INTEGER NOT NULL,
    test TEXT NOT NULL,
    stalls INTEGER NOT NULL,
    runs INTEGER NOT NULL,
    failed INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (day, test, stalls)
) WITHOUT ROWID;
CREATE INDEX rate_test_days_failing ON rate_test_days (stalls, day, failed) WHERE failed > 0;

CREATE TABLE rate_days (
    day INTEGER NOT NULL,
    commit_id INTEGER NOT NULL,
    arch INTEGER NOT NULL,
    config TEXT NOT NULL,
    flavour TEXT NOT NULL,
    stalls INTEGER NOT NULL,
    runs INTEGER NOT NULL,
    failed INTEGER NOT NULL,
    PRIMARY KEY (day, commit_id, arch, config, flavour, stalls)
) WITHOUT ROWID;

-- These three count flagged workers too.
CREATE TABLE rate_workers (
    worker_id INTEGER NOT NULL,
    day INTEGER NOT NULL,
    stalls INTEGER NOT NULL,
    runs INTEGER NOT NULL,
    failed INTEGER NOT NULL,
    PRIMARY KEY (worker_id, day, stalls)
) WITHOUT ROWID;

CREATE TABLE rate_worker_tests (
    stalls INTEGER NOT NULL,
    worker_id INTEGER NOT NULL,
    test TEXT NOT NULL,
    runs INTEGER NOT NULL,
    failed INTEGER NOT NULL,
    PRIMARY KEY (stalls, worker_id, test)
) WITHOUT ROWID;

CREATE TABLE rate_worker_places (
    day INTEGER NOT NULL,
    commit_id INTEGER NOT NULL,
    worker_id INTEGER NOT NULL,
    arch INTEGER NOT NULL,
    config TEXT NOT NULL,
    flavour TEXT NOT NULL,
    stalls INTEGER NOT NULL,
    runs INTEGER NOT NULL,
    failed INTEGER NOT NULL,
    PRIMARY KEY (day, commit_id, worker_id, arch, config, flavour, stalls)
) WITHOUT ROWID;

-- The search runs that showed each cluster, rated or not.
CREATE TABLE cluster_counts (
    cluster_id INTEGER NOT NULL,
    cell_id INTEGER NOT NULL,
    day INTEGER NOT NULL,
    commit_id INTEGER NOT NULL,
    worker_id INTEGER NOT NULL,
    engine INTEGER NOT NULL,
    stalls INTEGER NOT NULL,
    failed INTEGER NOT NULL,
    PRIMARY KEY (cluster_id, cell_id, day, commit_id, worker_id, engine, stalls)
) WITHOUT ROWID;

CREATE TABLE rate_cluster_tests (
    cluster_id INTEGER NOT NULL,
    test TEXT NOT NULL,
    failed INTEGER NOT NULL,
    PRIMARY KEY (cluster_id, test)
) WITHOUT ROWID;
CREATE INDEX rate_cluster_tests_by_failed ON rate_cluster_tests (cluster_id, failed DESC);
CREATE INDEX rate_cluster_tests_by_test ON rate_cluster_tests (test);

CREATE TABLE rate_cluster_days (
    cluster_id INTEGER NOT NULL,
    day INTEGER NOT NULL,
    commit_id INTEGER NOT NULL,
    failed INTEGER NOT NULL,
    PRIMARY KEY (cluster_id, day, commit_id)
) WITHOUT ROWID;

CREATE TABLE rate_cluster_places (
    cluster_id INTEGER NOT NULL,
    arch INTEGER NOT NULL,
    config TEXT NOT NULL,
    flavour TEXT NOT NULL,
    failed INTEGER NOT NULL,
    PRIMARY KEY (cluster_id, arch, config, flavour)
) WITHOUT ROWID;

CREATE INDEX counts_failing ON counts (stalls, day, failed) WHERE failed > 0 AND purpose = 0;
CREATE INDEX clusters_by_count ON clusters (count DESC);
CREATE INDEX clusters_by_first_seen ON clusters (first_seen DESC);
CREATE INDEX clusters_by_last_seen ON clusters (last_seen DESC);
CREATE INDEX clusters_by_state ON clusters (state) WHERE merged_into IS NULL AND count > 0;
CREATE INDEX local_commits ON commits (id) WHERE local;
CREATE INDEX cells_in_quarantine ON cells (test) WHERE quarantined;
CREATE INDEX cells_untested ON cells (untested) WHERE untested IS NOT NULL;
CREATE INDEX runs_by_time ON runs (finished, purpose);
CREATE INDEX runs_not_passed_by_time ON runs (finished) WHERE outcome != 0;

CREATE VIEW flagged_days AS
SELECT worker_id, first_day, coalesce(last_day, 1 << 30) AS last_day FROM worker_flags;

CREATE VIEW judged_counts AS
SELECT cell_id, day, commit_id, worker_id, engine, stalls, passed + failed AS runs, failed,
    commit_id IN (SELECT id FROM commits WHERE local) AS local,
    worker_id IN (SELECT worker_id FROM worker_flags) AND EXISTS (SELECT 1 FROM flagged_days f
        WHERE f.worker_id = c.worker_id AND day BETWEEN first_day AND last_day) AS flagged
FROM counts c WHERE purpose = 0;

-- The same rows, reached from their cells or from their failures.
CREATE VIEW search_counts AS
SELECT c.*, test, arch, config, flavour FROM cells CROSS JOIN judged_counts c ON cell_id = id;
CREATE VIEW failing_counts AS
SELECT c.*, test, arch, config, flavour FROM judged_counts c CROSS JOIN cells ON cell_id = id
WHERE failed > 0;

CREATE VIEW search_failures AS
SELECT cluster_id, cell_id, test, arch, config, flavour, day, commit_id, worker_id, engine, stalls,
    failed,
    commit_id IN (SELECT id FROM commits WHERE local) AS local,
    worker_id IN (SELECT worker_id FROM worker_flags) AND EXISTS (SELECT 1 FROM flagged_days f
        WHERE f.worker_id = c.worker_id AND day BETWEEN first_day AND last_day) AS flagged
FROM cluster_counts c JOIN cells ON cell_id = cells.id;

CREATE VIEW add_runs (cell_id, day, commit_id, stalls, runs, failed) AS SELECT 0, 0, 0, 0, 0, 0;
CREATE TRIGGER add_runs INSTEAD OF INSERT ON add_runs BEGIN
    -- `failed` is set apart, so that a pass touches no index.
    INSERT INTO rate_cells (cell_id, stalls, runs) VALUES (new.cell_id, new.stalls, new.runs)
    ON CONFLICT DO UPDATE SET runs = runs + excluded.runs;
    UPDATE rate_cells SET failed = failed + new.failed
    WHERE new.failed AND cell_id = new.cell_id AND stalls = new.stalls;

    INSERT INTO rate_tests (test, stalls, runs)
    SELECT test, new.stalls, new.runs FROM cells WHERE id = new.cell_id
    ON CONFLICT DO UPDATE SET runs = runs + excluded.runs;
    UPDATE rate_tests SET failed = failed + new.failed
    WHERE new.failed AND test = (SELECT test FROM cells WHERE id = new.cell_id)
        AND stalls = new.stalls;

    INSERT INTO rate_test_days (day, test, stalls, runs)
    SELECT new.day, test, new.stalls, new.runs FROM cells WHERE id = new.cell_id
    ON CONFLICT DO UPDATE SET runs = runs + excluded.runs;
    UPDATE rate_test_days SET failed = failed + new.failed
    WHERE new.failed AND day = new.day AND test = (SELECT test FROM cells WHERE id = new.cell_id)
        AND stalls = new.stalls;

    INSERT INTO rate_days
    SELECT new.day, new.commit_id, arch, config, flavour, new.stalls, new.runs, new.failed
    FROM cells WHERE id = new.cell_id
    ON CONFLICT DO UPDATE SET runs = runs + excluded.runs, failed = failed + excluded.failed;
END;

CREATE VIEW add_failures (cluster_id, cell_id, day, commit_id, failed) AS SELECT 0, 0, 0, 0, 0;
CREATE TRIGGER add_failures INSTEAD OF INSERT ON add_failures BEGIN
    INSERT INTO rate_cluster_tests
    SELECT new.cluster_id, test, new.failed FROM cells WHERE id = new.cell_id
    ON CONFLICT DO UPDATE SET failed = failed + excluded.failed;

    INSERT INTO rate_cluster_days VALUES (new.cluster_id, new.day, new.commit_id, new.failed)
    ON CONFLICT DO UPDATE SET failed = failed + excluded.failed;

    INSERT INTO rate_cluster_places
    SELECT new.cluster_id, arch, config, flavour, new.failed FROM cells WHERE id = new.cell_id
    ON CONFLICT DO UPDATE SET failed = failed + excluded.failed;

    UPDATE trends SET direction = NULL, text = NULL
    WHERE cluster_id = new.cluster_id AND direction = 'stopped';
END;

-- Runs, as `counts` takes them in.

CREATE VIEW add_branch_runs (cell_id, day, commit_id, worker_id, stalls, runs, failed) AS
SELECT 0, 0, 0, 0, 0, 0, 0;
CREATE TRIGGER add_worker_runs INSTEAD OF INSERT ON add_branch_runs BEGIN
    INSERT INTO rate_workers VALUES (new.worker_id, new.day, new.stalls, new.runs, new.failed)
    ON CONFLICT DO UPDATE SET runs = runs + excluded.runs, failed = failed + excluded.failed;

    INSERT INTO rate_worker_tests
    SELECT new.stalls, new.worker_id, test, new.runs, new.failed FROM cells WHERE id = new.cell_id
    ON CONFLICT DO UPDATE SET runs = runs + excluded.runs, failed = failed + excluded.failed;

    INSERT INTO rate_worker_places
    SELECT new.day, new.commit_id, new.worker_id, arch, config, flavour, new.stalls, new.runs,
        new.failed
    FROM cells WHERE id = new.cell_id
    ON CONFLICT DO UPDATE SET runs = runs + excluded.runs, failed = failed + excluded.failed;
END;
CREATE TRIGGER add_trusted_runs INSTEAD OF INSERT ON add_branch_runs
WHEN NOT EXISTS (SELECT 1 FROM flagged_days
    WHERE worker_id = new.worker_id AND new.day BETWEEN first_day AND last_day) BEGIN
    INSERT INTO add_runs
    VALUES (new.cell_id, new.day, new.commit_id, new.stalls, new.runs, new.failed);
END;

CREATE TRIGGER rate_new_count AFTER INSERT ON counts
WHEN new.purpose = 0 AND new.passed + new.failed
    AND NOT (SELECT local FROM commits WHERE id = new.commit_id) BEGIN
    INSERT INTO add_branch_runs VALUES (new.cell_id, new.day, new.commit_id, new.worker_id,
        new.stalls, new.passed + new.failed, new.failed);
END;

CREATE TRIGGER rate_changed_count AFTER UPDATE ON counts
WHEN new.purpose = 0 AND (new.passed != old.passed OR new.failed != old.failed)
    AND NOT (SELECT local FROM commits WHERE id = new.commit_id) BEGIN
    INSERT INTO add_branch_runs VALUES (new.cell_id, new.day, new.commit_id, new.worker_id,
        new.stalls, new.passed + new.failed - old.passed - old.failed, new.failed - old.failed);
END;

-- Failures, as they come and as edits move them. A run counts once for a cluster, however many of
-- its cases fell into it.

CREATE VIEW failed_runs AS
SELECT id, cell_id, finished, finished / 86400000000 AS day, commit_id, worker_id, engine, stalls,
    (SELECT local FROM commits WHERE id = commit_id) AS local,
    EXISTS (SELECT 1 FROM flagged_days f WHERE f.worker_id = r.worker_id
        AND finished / 86400000000 BETWEEN first_day AND last_day) AS flagged
FROM runs r WHERE purpose = 0 AND outcome != 0;

CREATE VIEW add_failed_run (run_id, failure_id, cluster_id, failed) AS SELECT 0, 0, 0, 0;
CREATE TRIGGER add_failed_run INSTEAD OF INSERT ON add_failed_run
WHEN NOT EXISTS (SELECT 1 FROM failures INDEXED BY failures_by_run
    WHERE run_id = new.run_id AND cluster_id = new.cluster_id AND id != new.failure_id) BEGIN
    INSERT INTO cluster_counts
    SELECT new.cluster_id, cell_id, day, commit_id, worker_id, engine, stalls, new.failed
    FROM failed_runs WHERE id = new.run_id
    ON CONFLICT DO UPDATE SET failed = failed + excluded.failed;

    INSERT INTO add_failures
    SELECT new.cluster_id, cell_id, day, commit_id, new.failed
    FROM failed_runs WHERE id = new.run_id AND NOT local AND NOT flagged;
END;

-- A fixed cluster comes back by failing on a commit newer than any it failed on before. On the
-- newest of those it takes a later `farm run`: the one under way cannot have the fix yet.
CREATE TRIGGER rate_new_failure AFTER INSERT ON failures BEGIN
    INSERT INTO alerts (kind, cluster_id, key, time, text)
    SELECT 'new', new.cluster_id, 0, finished,
        'first seen in ' || (SELECT test FROM cells WHERE id = cell_id)
    FROM failed_runs WHERE id = new.run_id AND NOT local AND NOT flagged
        AND NOT EXISTS (SELECT 1 FROM rate_cluster_days
            WHERE cluster_id = new.cluster_id AND failed > 0)
    ON CONFLICT DO NOTHING;

    INSERT INTO alerts (kind, cluster_id, key, time, text)
    SELECT 'reopened', c.id, new.id, finished, 'was marked fixed, and failed again'
    FROM clusters c CROSS JOIN failed_runs r
    WHERE c.id = new.cluster_id AND state = 'fixed' AND r.id = new.run_id
        AND NOT local AND NOT flagged AND finished > coalesce(state_changed, 0)
        AND NOT EXISTS (SELECT 1 FROM rate_cluster_days d JOIN commits seen ON seen.id = d.commit_id
            WHERE d.cluster_id = c.id AND d.failed > 0 AND r.commit_id != 1
                AND (seen.time > (SELECT time FROM commits WHERE id = r.commit_id)
                    OR seen.id = r.commit_id AND (SELECT ended IS NULL AND started < state_changed
                        FROM nights ORDER BY id DESC LIMIT 1)));

    INSERT INTO add_failed_run VALUES (new.run_id, new.id, new.cluster_id, 1);
END;

CREATE TRIGGER reopen_cluster AFTER INSERT ON alerts WHEN new.kind = 'reopened' BEGIN
    UPDATE clusters SET state = 'open', state_changed = new.time WHERE id = new.cluster_id;
END;

CREATE TRIGGER rate_moved_failure AFTER UPDATE OF cluster_id ON failures
WHEN new.cluster_id != old.cluster_id BEGIN
    INSERT INTO add_failed_run VALUES (old.run_id, old.id, old.cluster_id, -1);
    INSERT INTO add_failed_run VALUES (new.run_id, new.id, new.cluster_id, 1);
END;

-- The rare changes to what is rated, which have to read the facts.

CREATE TRIGGER rate_flagged_worker AFTER INSERT ON worker_flags BEGIN
    INSERT INTO add_runs
    SELECT cell_id, day, commit_id, stalls, -runs, -failed FROM search_counts
    WHERE worker_id = new.worker_id AND day >= new.first_day AND NOT local;
    INSERT INTO add_failures
    SELECT cluster_id, cell_id, day, commit_id, -failed FROM search_failures
    WHERE worker_id = new.worker_id AND day >= new.first_day AND NOT local;
    -- What only that worker saw will be new when another sees it.
    DELETE FROM alerts WHERE kind = 'new' AND NOT EXISTS (
        SELECT 1 FROM rate_cluster_days d WHERE d.cluster_id = alerts.cluster_id AND failed > 0);
END;

CREATE TRIGGER rate_cleared_worker AFTER UPDATE OF last_day ON worker_flags
WHEN old.last_day IS NULL BEGIN
    INSERT INTO add_runs
    SELECT cell_id, day, commit_id, stalls, runs, failed FROM search_counts
    WHERE worker_id = new.worker_id AND day > new.last_day AND NOT local;
    INSERT INTO add_failures
    SELECT cluster_id, cell_id, day, commit_id, failed FROM search_failures
    WHERE worker_id = new.worker_id AND day > new.last_day AND NOT local;
END;

CREATE TRIGGER rate_commit_on_branch AFTER UPDATE OF local ON commits
WHEN old.local AND NOT new.local BEGIN
    INSERT INTO add_branch_runs
    SELECT cell_id, day, commit_id, worker_id, stalls, runs, failed FROM search_counts
    WHERE commit_id = new.id;
    INSERT INTO add_failures
    SELECT cluster_id, cell_id, day, commit_id, failed FROM search_failures
    WHERE commit_id = new.id AND NOT flagged;
END;
