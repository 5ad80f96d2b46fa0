-- Where to ask whether the branch has moved since its tip was recorded. The folder is NULL unless the
-- repository is on this machine.
ALTER TABLE branch ADD COLUMN folder TEXT;
ALTER TABLE branch ADD COLUMN ref TEXT;
