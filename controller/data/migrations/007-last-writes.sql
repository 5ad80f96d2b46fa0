-- What a replay found by going backwards from a failure. A row with no writes says that it was tried.
CREATE TABLE last_writes (
    failure_id INTEGER PRIMARY KEY REFERENCES failures ON DELETE CASCADE,
    site TEXT, -- The code that made the first of them.
    conclusive INTEGER NOT NULL, -- That code did harm, and cannot have merely passed it on.
    writes TEXT NOT NULL -- JSON
);
CREATE INDEX last_writes_by_site ON last_writes (site);
