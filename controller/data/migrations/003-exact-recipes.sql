-- A plan says which version of its encoding it has, so those of format 1 stay as they are.

-- JSON: the hashes of the recipe's run. NULL if it is not known to repeat exactly.
ALTER TABLE recipes ADD COLUMN fingerprint TEXT;
-- Whether a timeout must expire during a stall: 0 if that is not known, 1 if not, 2 if so.
ALTER TABLE recipes ADD COLUMN timeout_need INTEGER NOT NULL DEFAULT 0;
-- Plain runs fail as well, so the plan only serves to repeat one exactly.
ALTER TABLE recipes ADD COLUMN plain INTEGER NOT NULL DEFAULT 0;
-- Shrinking was stopped, or ran out of time.
ALTER TABLE recipes ADD COLUMN unfinished INTEGER NOT NULL DEFAULT 0;
