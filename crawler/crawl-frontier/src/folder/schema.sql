-- Format version 2. Times are microseconds since the Unix epoch.

-- Every URL that was seen, and what became of it.
CREATE TABLE urls (
    id INTEGER PRIMARY KEY,
    url TEXT NOT NULL UNIQUE,
    outcome INTEGER NOT NULL,    -- 0 queued, 1 skipped, 2 blocked, 3 failed, 4 fetched
    depth INTEGER NOT NULL,
    tag INTEGER NOT NULL,
    referrer INTEGER,            -- urls.id
    settled INTEGER NOT NULL,    -- 1: no change of scope or depth concerns it
    reason TEXT,                 -- the crawler's own encoding, as are details and class
    attempts INTEGER NOT NULL DEFAULT 0,
    at INTEGER,                  -- when it ended
    status INTEGER,
    details BLOB,
    links BLOB,                  -- a postcard list of urls.id * 4 + 2 (unfollowed) + 1 (same depth)
                                 -- and then, if any says rel=nofollow, a list of their places in it
    class INTEGER NOT NULL DEFAULT 0,
    last INTEGER NOT NULL DEFAULT 0  -- 1: it goes last, 2: it was left when its turn came
);

-- The queued URLs of each host, in the order in which they are handed out.
CREATE TABLE queue (
    host INTEGER NOT NULL,
    lane INTEGER NOT NULL,       -- 0 ready, 1 postponed, 2 postponed and not awaited
    rank INTEGER NOT NULL,       -- in lane 0 the depth, plus 2^32 to go last; else the time it is due
    url INTEGER NOT NULL,
    not_before INTEGER NOT NULL,
    PRIMARY KEY (host, lane, rank, url)
) WITHOUT ROWID;
CREATE INDEX set_aside ON queue (lane) WHERE lane = 2;

CREATE TABLE hosts (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    ready_at INTEGER NOT NULL DEFAULT 0,
    parked INTEGER NOT NULL DEFAULT 0,
    paused_until INTEGER NOT NULL DEFAULT 0,
    pages INTEGER NOT NULL DEFAULT 0,
    held INTEGER NOT NULL DEFAULT 0,      -- 1 from a lease until its release
    due INTEGER,                          -- NULL while it is leased, or has nothing queued
    awaited INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX schedule ON hosts (awaited, due) WHERE due IS NOT NULL;

-- Apart from hosts, since it is large and changes less often.
CREATE TABLE host_states (host INTEGER PRIMARY KEY, state BLOB NOT NULL);

CREATE TABLE requests (
    host INTEGER NOT NULL,
    started INTEGER NOT NULL,
    took INTEGER NOT NULL,
    status INTEGER,
    kind INTEGER NOT NULL,       -- the crawler's tag * 2 + 1 (robots.txt)
    delay INTEGER NOT NULL,
    per_host INTEGER NOT NULL,
    pause INTEGER
);

CREATE TABLE seeds (id INTEGER PRIMARY KEY, seed TEXT NOT NULL UNIQUE);
CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE counts (outcome INTEGER PRIMARY KEY, urls INTEGER NOT NULL);

-- How many fetched URLs have each status (0 for none) and class.
CREATE TABLE tally (status INTEGER, class INTEGER, urls INTEGER, PRIMARY KEY (status, class)) WITHOUT ROWID;

-- Of the URLs that are one page, the first, unless that is their key itself.
CREATE TABLE firsts (key TEXT PRIMARY KEY, url TEXT NOT NULL) WITHOUT ROWID;

-- Hashes of what each host has shown, and of the URL that showed it first.
CREATE TABLE marks (host INTEGER, content INTEGER, page INTEGER NOT NULL, PRIMARY KEY (host, content)) WITHOUT ROWID;

-- The pace of each domain. held is 1 from a claim until its release, and 2 if that never came.
CREATE TABLE domains (name TEXT PRIMARY KEY, held INTEGER NOT NULL, state BLOB NOT NULL) WITHOUT ROWID;
