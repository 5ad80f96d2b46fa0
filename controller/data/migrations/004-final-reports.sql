-- A night's report is kept as it was when the night ended.
ALTER TABLE nights ADD COLUMN killed INTEGER NOT NULL DEFAULT 0; -- Then it `ended` with its last run.
ALTER TABLE nights ADD COLUMN activity TEXT; -- Its command's folder in .farm/live.
ALTER TABLE nights ADD COLUMN headline TEXT; -- These two are its report's.
ALTER TABLE nights ADD COLUMN runs INTEGER;

-- A night from before this table gets its row when its report is first read.
CREATE TABLE night_reports (
    night_id INTEGER PRIMARY KEY REFERENCES nights,
    report TEXT NOT NULL, -- JSON
    tests TEXT -- JSON, for JUnit. Only the latest few nights keep it.
);

UPDATE nights SET killed = 1, ended = coalesce((SELECT max(finished) FROM runs WHERE finished >= started
    AND finished < (SELECT min(later.started) FROM nights later WHERE later.id > nights.id)), started)
WHERE ended IS NULL AND id < (SELECT max(id) FROM nights);

-- The commit that the project's ref named when it was last fetched. After a reset, that is not the
-- newest.
CREATE TABLE branch (tip INTEGER REFERENCES commits);
INSERT INTO branch SELECT (SELECT id FROM commits WHERE NOT local AND id IN (SELECT commit_id FROM builds)
    ORDER BY time DESC, id DESC LIMIT 1);
