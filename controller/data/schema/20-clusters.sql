-- Every signature has a *home*: the cluster that it started or joined, or that a split gave it.
-- Merging only links one cluster to another, so it can be undone in any order. A failure belongs to
-- the cluster that its signature's home, or its own pin, has been merged into.

CREATE TABLE clusters (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    title TEXT NOT NULL,
    renamed INTEGER NOT NULL DEFAULT 0, -- The title is a person's.
    outcome INTEGER NOT NULL, -- Of its first failure.
    state TEXT NOT NULL DEFAULT 'open' CHECK (state IN ('open', 'known', 'ignored', 'fixed')),
    state_changed INTEGER,
    merged_to INTEGER REFERENCES clusters,
    merged_into INTEGER REFERENCES clusters, -- Where that chain ends. If set, it has no failures.
    ticket TEXT,
    note TEXT,
    -- Kept in step with `sightings`. `count` is of search and repro runs.
    count INTEGER NOT NULL DEFAULT 0,
    archs INTEGER NOT NULL DEFAULT 0, -- A bit for each.
    first_seen INTEGER NOT NULL,
    last_seen INTEGER NOT NULL
);
CREATE INDEX clusters_merged ON clusters (merged_into) WHERE merged_into IS NOT NULL;

CREATE TABLE signatures (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    key TEXT NOT NULL UNIQUE,
    version INTEGER NOT NULL,
    json TEXT NOT NULL,
    detail INTEGER NOT NULL DEFAULT 0, -- Larger for one that tells more.
    home INTEGER REFERENCES clusters,
    cluster_id INTEGER NOT NULL REFERENCES clusters
);
CREATE INDEX signatures_by_cluster ON signatures (cluster_id);

-- The functions, files and checks by which related clusters are found.
CREATE TABLE signature_terms (
    term TEXT NOT NULL,
    signature_id INTEGER NOT NULL REFERENCES signatures,
    PRIMARY KEY (term, signature_id)
) WITHOUT ROWID;

-- Goes up when a signature changes its home or a rule comes or goes, so that other processes notice.
CREATE TABLE clustering (epoch INTEGER NOT NULL);
INSERT INTO clustering VALUES (0);

-- Failures that were put somewhere other than their signature's home.
CREATE TABLE pins (
    failure_id INTEGER PRIMARY KEY REFERENCES failures,
    home INTEGER NOT NULL REFERENCES clusters
);

-- The sums of `failures`. `engine` is -1 for an imported result.
CREATE TABLE sightings (
    cluster_id INTEGER NOT NULL,
    signature_id INTEGER NOT NULL,
    arch INTEGER NOT NULL,
    engine INTEGER NOT NULL,
    purpose INTEGER NOT NULL,
    stalls INTEGER NOT NULL,
    count INTEGER NOT NULL,
    first_seen INTEGER NOT NULL,
    last_seen INTEGER NOT NULL,
    last_failure INTEGER NOT NULL,
    PRIMARY KEY (cluster_id, signature_id, arch, engine, purpose, stalls)
) WITHOUT ROWID;

CREATE VIEW add_sighting (failure_id, run_id, cluster_id, signature_id, count) AS
SELECT 0, 0, 0, 0, 0;
CREATE TRIGGER add_sighting INSTEAD OF INSERT ON add_sighting BEGIN
    INSERT INTO sightings
    SELECT new.cluster_id, new.signature_id, arch, iif(job_id IS NULL, -1, engine), purpose, stalls,
        new.count, finished, finished, new.failure_id
    FROM runs JOIN cells ON cells.id = cell_id WHERE runs.id = new.run_id
    ON CONFLICT DO UPDATE SET count = count + excluded.count,
        first_seen = min(first_seen, excluded.first_seen),
        last_seen = max(last_seen, excluded.last_seen),
        last_failure = max(last_failure, excluded.last_failure);
END;
CREATE TRIGGER sight_new_failure AFTER INSERT ON failures BEGIN
    INSERT INTO add_sighting VALUES (new.id, new.run_id, new.cluster_id, new.signature_id, 1);
END;
CREATE TRIGGER sight_moved_failure AFTER UPDATE OF cluster_id, signature_id ON failures BEGIN
    INSERT INTO add_sighting VALUES (old.id, old.run_id, old.cluster_id, old.signature_id, -1),
        (new.id, new.run_id, new.cluster_id, new.signature_id, 1);
END;

-- What people have done to clusters.
CREATE TABLE edits (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    time INTEGER NOT NULL,
    kind TEXT NOT NULL,
    cluster_id INTEGER REFERENCES clusters,
    other_id INTEGER REFERENCES clusters, -- What it was merged into, or split from.
    text TEXT NOT NULL,
    before TEXT NOT NULL, -- JSON: what undoing it needs.
    undone INTEGER -- When.
);
CREATE INDEX edits_by_cluster ON edits (cluster_id);
CREATE INDEX edits_by_other ON edits (other_id) WHERE other_id IS NOT NULL;

CREATE TABLE known_rules (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    text TEXT NOT NULL,
    is_pattern INTEGER NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('known', 'ignored')),
    ticket TEXT,
    active INTEGER NOT NULL DEFAULT 1,
    cluster_id INTEGER REFERENCES clusters -- Takes the matching failures that have no signature.
);

-- A rule marks a cluster once, so that whoever opens it again has the last word.
CREATE TABLE known_marks (
    rule_id INTEGER NOT NULL REFERENCES known_rules,
    cluster_id INTEGER NOT NULL REFERENCES clusters,
    time INTEGER NOT NULL,
    gave_ticket INTEGER NOT NULL,
    PRIMARY KEY (rule_id, cluster_id)
) WITHOUT ROWID;

CREATE TABLE imports (key TEXT PRIMARY KEY) WITHOUT ROWID;
