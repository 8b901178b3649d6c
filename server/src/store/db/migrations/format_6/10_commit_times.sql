-- As the pusher's checkout had it.
ALTER TABLE stored_builds ADD COLUMN committed_ms INTEGER;
