-- JSON: the steps and stacks of the race, from a replay that logged its conflicts. NULL if none did.
ALTER TABLE recipes ADD COLUMN race TEXT;
-- The same run passes unless allocators overwrite freed memory.
ALTER TABLE recipes ADD COLUMN needs_poison INTEGER NOT NULL DEFAULT 0;
