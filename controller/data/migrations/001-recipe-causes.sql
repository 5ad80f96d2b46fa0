-- It comes and goes even when its threads run one at a time.
ALTER TABLE recipes ADD COLUMN not_a_race INTEGER NOT NULL DEFAULT 0;

-- A crash or a hang is never put down to the test's own deadline. In `runs`, outcome 2 is a
-- crash and 3 is a hang.
UPDATE recipes SET deadline = 0 WHERE failure_id IN (
    SELECT failures.id FROM recipes CROSS JOIN failures ON failures.id = failure_id
    JOIN runs ON runs.id = run_id WHERE outcome IN (2, 3));
