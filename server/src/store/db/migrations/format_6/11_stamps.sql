-- Rises whenever the part's tallies change other than by a new crash.
ALTER TABLE parts ADD COLUMN corrections INTEGER NOT NULL DEFAULT 0;

-- The collection under whose id its files are stored, once they have been mapped anew.
ALTER TABLE collections ADD COLUMN files_in INTEGER;
