-- When the issue was opened, which tells it from another site's issue of the same number.
ALTER TABLE tickets ADD COLUMN opened INTEGER;
-- These two count each project's issues from 1, so a link names its project.
UPDATE tickets SET remote_id = (SELECT lower(t.project) FROM trackers t WHERE t.name = tickets.tracker) || '#' || key
    WHERE tracker IN (SELECT name FROM trackers WHERE kind IN ('github', 'gitlab'));

ALTER TABLE filings ADD COLUMN project TEXT NOT NULL DEFAULT '';
UPDATE filings SET project = COALESCE((SELECT t.project FROM trackers t WHERE t.name = filings.tracker), '');

-- From now on it is about the address alone, and the mail server's own error is a setting.
UPDATE channels SET error = NULL WHERE user_id IS NOT NULL;

-- JSON: the products and tools whose crashes it tells of, or NULL if it is of all that its bug has.
ALTER TABLE events ADD COLUMN sources TEXT;
UPDATE events SET sources = '[]'
    WHERE kind IN ('group.dismissed', 'group.merged', 'group.split', 'ticket.filed', 'ticket.linked', 'ticket.unlinked',
        'triage.assignee', 'triage.labels')
    OR kind = 'triage.state' AND summary NOT LIKE '% in %';
-- JSON: who is to be told.
ALTER TABLE events ADD COLUMN audiences TEXT;
