-- The fetched URLs, counted by their kind of answer. A folder gets this table with its first commit.
-- Triggers keep it, so it stays right when a program that does not know of it goes on with the crawl.
-- A URL is never inserted as fetched, and never deleted.
CREATE TABLE answers (
    status INTEGER,              -- 0 for none
    head BLOB,                   -- the first three bytes of urls.details
    reason TEXT,                 -- the first twenty characters of urls.reason
    urls INTEGER,
    PRIMARY KEY (status, head, reason)
) WITHOUT ROWID;

CREATE TRIGGER answer_added AFTER UPDATE OF outcome, status, details, reason ON urls
WHEN new.outcome = 4 BEGIN
    INSERT INTO answers
    VALUES (ifnull(new.status, 0), ifnull(substr(new.details, 1, 3), x''),
            ifnull(substr(new.reason, 1, 20), ''), 1)
    ON CONFLICT DO UPDATE SET urls = urls + 1;
END;

CREATE TRIGGER answer_removed AFTER UPDATE OF outcome, status, details, reason ON urls
WHEN old.outcome = 4 BEGIN
    UPDATE answers SET urls = urls - 1 WHERE (status, head, reason)
        = (ifnull(old.status, 0), ifnull(substr(old.details, 1, 3), x''),
           ifnull(substr(old.reason, 1, 20), ''));
END;
