-- A recipe, a bisection and a cross-check each belong to one failure, their *anchor*, and are shown
-- for whichever cluster that failure is in. Their `cluster_id` is kept in step with the anchor's.

CREATE TABLE anchored_recipes (
    anchor_id INTEGER PRIMARY KEY,
    cluster_id INTEGER NOT NULL REFERENCES clusters ON DELETE CASCADE,
    failure_id INTEGER NOT NULL, -- The one that was shrunk.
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
    newest_failure INTEGER NOT NULL, -- When it was last attempted.
    not_a_race INTEGER NOT NULL DEFAULT 0 -- It comes and goes even when threads run one at a time.
);
-- A merge could copy a recipe, so of those for one failure the best is kept.
REPLACE INTO anchored_recipes
SELECT failure_id, coalesce(f.cluster_id, merged_into, c.id), failure_id, cell_id, commit_id, seed,
    plan, hits, runs, deadline, stalls, suspects, attempts, newest_failure, not_a_race
FROM recipes r JOIN clusters c ON c.id = r.cluster_id LEFT JOIN failures f ON f.id = failure_id
ORDER BY (hits + 1.0) / (runs + 2);
DROP TABLE recipes;
ALTER TABLE anchored_recipes RENAME TO recipes;
CREATE INDEX recipes_by_cluster ON recipes (cluster_id);

CREATE TABLE anchored_checks (
    id INTEGER PRIMARY KEY AUTOINCREMENT, -- Rises with each save.
    anchor_id INTEGER UNIQUE,
    cluster_id INTEGER NOT NULL REFERENCES clusters ON DELETE CASCADE,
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
-- Format 1 did not say which failure was retried. A signature's first home is the cluster that it
-- started or joined, before any split, and the anchor is the first failure of such a signature.
CREATE TEMP TABLE first_failures AS
SELECT coalesce((SELECT json_extract(old.value, '$.home') FROM edits, json_each(before, '$.signatures') old
        WHERE kind = 'split' AND undone IS NULL AND json_extract(old.value, '$.id') = s.id ORDER BY edits.id LIMIT 1),
        s.home) AS first_home,
    s.home, id AS signature_id, failure_id
FROM signatures s JOIN (SELECT signature_id AS id, min(id) AS failure_id FROM failures
    WHERE id NOT IN (SELECT failure_id FROM pins) GROUP BY signature_id) USING (id);
CREATE TEMP TABLE check_anchors AS
SELECT cluster_id, hits, coalesce(
    (SELECT min(failure_id) FROM first_failures WHERE home = cluster_id AND first_home = cluster_id),
    (SELECT min(failure_id) FROM first_failures WHERE cluster_id IN (home, first_home)),
    (SELECT min(failure_id) FROM pins WHERE home = cluster_id)) AS anchor_id
FROM cross_checks;
REPLACE INTO anchored_checks
SELECT NULL, anchor_id, coalesce(f.cluster_id, merged_into, c.id), job, cell, engine, x.hits, passes,
    others, control_hits, control_runs, finished, problem
FROM cross_checks x JOIN check_anchors USING (cluster_id) JOIN clusters c ON c.id = x.cluster_id
LEFT JOIN failures f ON f.id = anchor_id ORDER BY x.hits > 0, x.cluster_id;
DROP TABLE first_failures;
DROP TABLE check_anchors;
DROP TABLE cross_checks;
ALTER TABLE anchored_checks RENAME TO cross_checks;
CREATE INDEX cross_checks_by_cluster ON cross_checks (cluster_id);

ALTER TABLE bisections ADD COLUMN anchor_id INTEGER; -- NULL for a command or a knob.
CREATE INDEX bisections_by_anchor ON bisections (anchor_id) WHERE anchor_id IS NOT NULL;

CREATE TRIGGER bisection_moved AFTER UPDATE OF cluster_id ON bisections BEGIN
    UPDATE OR IGNORE alerts SET cluster_id = new.cluster_id
    WHERE cluster_id = old.cluster_id AND kind = 'culprit' AND key = json_extract(new.report, '$.culprit');
END;
UPDATE bisections SET anchor_id = json_extract(setup, '$.failure') WHERE cluster_id IS NOT NULL;
UPDATE bisections SET cluster_id = f.cluster_id FROM failures f
WHERE f.id = anchor_id AND f.cluster_id != bisections.cluster_id;

-- A trend is of all of a cluster's failures, so it is worked out again when they change.
CREATE TRIGGER findings_moved AFTER UPDATE OF cluster_id ON failures
WHEN new.cluster_id != old.cluster_id BEGIN
    UPDATE recipes SET cluster_id = new.cluster_id WHERE anchor_id = new.id;
    UPDATE cross_checks SET cluster_id = new.cluster_id WHERE anchor_id = new.id;
    UPDATE bisections SET cluster_id = new.cluster_id WHERE anchor_id = new.id;
    DELETE FROM trends WHERE cluster_id IN (old.cluster_id, new.cluster_id);
END;
