#!lua
-- One shard of a crawl: its hosts, and their URLs. Every operation is safe to repeat.
local seen, queue, due, parked, leases, hosts, tally, nearer, last, firsts, marks, domains = unpack(KEYS)

local at = 0
local function arg() at = at + 1 return ARGV[at] end
local function number() return tonumber(arg()) end

-- Workers' readings of the crawl's time differ a little, and a shard's time must never go back.
local stored = redis.call('HMGET', tally, 'now', 'serial')
local now = math.max(number(), tonumber(stored[1] or 0))

-- A member of the queue: host, a zero byte, lane, rank (16 hex digits), serial (12), payload.
local READY, LATER, ASIDE = '0', '1', '2'
local function place(name, lane, rank) return name .. '\0' .. lane .. string.format('%016x', rank) end

local serial = tonumber(stored[2] or 0)
local function new_member(name, lane, rank, payload)
  serial = serial + 1
  return place(name, lane, rank) .. string.format('%012x', serial) .. payload
end

local function enqueue(...) redis.call('ZADD', queue, 0, new_member(...)) end

local function load(name)
  local packed = redis.call('HGET', hosts, name)
  if not packed then return { ready = 0, parked = false, paused = 0, pages = 0, held = false, token = '', state = '' } end
  local host = {}
  host.ready, host.parked, host.paused, host.pages, host.held, host.token, host.state = cmsgpack.unpack(packed)
  return host
end

local function save(name, host)
  local packed = cmsgpack.pack(host.ready, host.parked, host.paused, host.pages, host.held, host.token, host.state)
  redis.call('HSET', hosts, name, packed)
end

local function unschedule(name)
  redis.call('ZREM', due, name)
  redis.call('ZREM', parked, name)
end

-- Works out from the front of its queue when a host that is not leased is due.
local function schedule(name, host)
  local first = redis.call('ZRANGEBYLEX', queue, '[' .. name .. '\0', '(' .. name .. '\1', 'LIMIT', 0, 1)[1]
  unschedule(name)
  if not first then return end
  local lane = first:sub(#name + 2, #name + 2)
  local time = lane == READY and 0 or tonumber(first:sub(#name + 3, #name + 18), 16)
  redis.call('ZADD', (host.parked or lane == ASIDE) and parked or due, math.max(time, host.ready), name)
end

local function front(name, count)
  local found = {}
  for _, lane in ipairs({ LATER, ASIDE, READY }) do
    if #found >= count then break end
    local from, to = '[' .. place(name, lane, 0), '(' .. place(name, lane, now + 1)
    for _, member in ipairs(redis.call('ZRANGEBYLEX', queue, from, to, 'LIMIT', 0, count - #found)) do
      found[#found + 1] = member
    end
  end
  return found
end

-- The `count` ready members nearest to `fraction` of a host's queue, the nearest first. If there
-- are too few, the postponed ones whose time has come follow.
local function around(name, fraction, count)
  local start = place(name, READY, 0)
  local ready = redis.call('ZLEXCOUNT', queue, '[' .. start, '(' .. place(name, LATER, 0))
  local found = {}
  if ready > 0 then
    local before = redis.call('ZLEXCOUNT', queue, '-', '(' .. start)
    local middle = math.floor((ready - 1) * fraction + 0.5)
    local first, last = math.max(middle - count, 0), math.min(middle + count, ready - 1)
    local members = redis.call('ZRANGE', queue, before + first, before + last)
    for step = 0, 2 * count do
      if #found == count then break end
      local distance = step % 2 == 1 and (step + 1) / 2 or -step / 2
      found[#found + 1] = members[middle - first + 1 + distance]
    end
  end
  for _, member in ipairs(#found < count and front(name, count) or {}) do found[#found + 1] = member end
  return found
end

-- The seen set is a linear hash table in one Redis hash. A bucket is a string of records: a
-- fingerprint of 12 bytes and a depth of 2. It grows a bucket at a time, at any scale.
local RECORD, LOAD = 14, 128
local function bucket_of(record, buckets)
  local _, exponent = math.frexp(buckets - 1)
  local size = 2 ^ exponent
  local bucket = struct.unpack('>I4', record) % size
  return bucket < buckets and bucket or bucket - size / 2
end

local function split(buckets)
  local _, exponent = math.frexp(buckets)
  local from = buckets - 2 ^ (exponent - 1)
  local records, stay, move = redis.call('HGET', seen, from) or '', {}, {}
  for start = 1, #records, RECORD do
    local record = records:sub(start, start + RECORD - 1)
    table.insert(bucket_of(record, buckets + 1) == from and stay or move, record)
  end
  redis.call('HSET', seen, from, table.concat(stay), buckets, table.concat(move))
end

-- What is added to the rank of a URL that goes last. The set `last` scores such a URL until it is fetched.
local GOES_LAST = 2 ^ 32
local WAITING, PROMOTED, LEFT = 1, 2, 3

local function standing_of(fingerprint) return tonumber(redis.call('ZSCORE', last, fingerprint)) end

local operations = {}

function operations.add()
  local total = tonumber(redis.call('HGET', tally, 'seen') or 0)
  local function buckets() return 1 + math.floor(total / LOAD) end
  local grown, members = {}, {}
  while at < #ARGV do
    local name, fingerprint, depth, is_last, payload, notice = arg(), arg(), number(), arg() == '1', arg(), arg()
    local bucket = bucket_of(fingerprint, buckets())
    local records = redis.call('HGET', seen, bucket) or ''
    local found = records:find(fingerprint, 1, true)
    local standing = found and not is_last and standing_of(fingerprint)
    if not found or standing == LEFT then
      members[#members + 1] = '0'
      members[#members + 1] = new_member(name, READY, depth + (is_last and GOES_LAST or 0), payload)
      grown[name] = true
    end
    -- A member cannot be found by its URL, so one that is promoted keeps its place.
    if standing == WAITING then redis.call('ZADD', last, PROMOTED, fingerprint) end
    if standing == LEFT then redis.call('ZREM', last, fingerprint) end
    if not found then
      if is_last then redis.call('ZADD', last, WAITING, fingerprint) end
      redis.call('HSET', seen, bucket, records .. fingerprint .. struct.pack('>I2', depth))
      if (total + 1) % LOAD == 0 then split(buckets()) end
      total = total + 1
    elseif notice ~= '' and depth < struct.unpack('>I2', records, found + 12) then
      redis.call('HSET', seen, bucket, records:sub(1, found + 11) .. struct.pack('>I2', depth) .. records:sub(found + RECORD))
      redis.call('RPUSH', nearer, notice)
    end
  end
  if #members > 0 then redis.call('ZADD', queue, unpack(members)) end
  redis.call('HSET', tally, 'seen', total)
  for name in pairs(grown) do
    if not redis.call('ZSCORE', leases, name) then schedule(name, load(name)) end
  end
end

-- Queues a URL that has ended. Its member has the serial 0, so that a repetition changes nothing.
function operations.reopen()
  local name, outcome, was_left = arg(), arg(), number() == 1
  local rank, fingerprint, payload = number(), arg(), arg()
  if was_left then
    if standing_of(fingerprint) ~= LEFT then return end
    redis.call('ZADD', last, WAITING, fingerprint)
    rank = rank + GOES_LAST
  end
  if redis.call('ZADD', queue, 0, place(name, READY, rank) .. string.rep('0', 12) .. payload) == 0 then return end
  -- A worker that died before its report has the URL as ended, and Redis has not.
  if tonumber(redis.call('HGET', tally, outcome) or 0) > 0 then redis.call('HINCRBY', tally, outcome, -1) end
  local host = load(name)
  if outcome ~= 'skipped' then host.pages = math.max(host.pages - 1, 0) end
  save(name, host)
  if not redis.call('ZSCORE', leases, name) then schedule(name, host) end
end

local function lapse()
  for _, name in ipairs(redis.call('ZRANGEBYSCORE', leases, 0, now)) do
    local host = load(name)
    host.token = ''
    save(name, host)
    redis.call('ZREM', leases, name)
    schedule(name, host)
  end
end

-- Up to `count` hosts in the order in which they fell due, so that neither set starves the other.
local function earliest(count)
  local function head(set) return redis.call('ZRANGEBYSCORE', set, 0, now, 'WITHSCORES', 'LIMIT', 0, count) end
  local awaited, others = head(due), head(parked)
  local names, a, o = {}, 1, 1
  while #names < count and (awaited[a] or others[o]) do
    if awaited[a] and (not others[o] or tonumber(awaited[a + 1]) <= tonumber(others[o + 1])) then
      names[#names + 1], a = awaited[a], a + 2
    else
      names[#names + 1], o = others[o], o + 2
    end
  end
  return names
end

function operations.lease()
  local token, term, count, urls, latest = arg(), number(), number(), number(), 'last:' .. arg()
  -- A Cluster's client repeats calls unasked, so only the script can tell a repetition.
  local again = redis.call('HGET', tally, latest) == token
  lapse()
  local granted = {}
  local function grant(name, host, lapsed)
    granted[#granted + 1] = { name, host.state, lapsed and 1 or 0, host.paused, host.pages, front(name, urls) }
    redis.call('ZADD', leases, now + term, name)
  end
  -- The reply to the same call may have been lost. Whether those hosts had lapsed is not known.
  for _, name in ipairs(again and redis.call('ZRANGE', leases, 0, -1) or {}) do
    local host = load(name)
    if host.token == token then grant(name, host, true) end
  end
  for _, name in ipairs(#granted < count and earliest(count - #granted) or {}) do
    local host = load(name)
    grant(name, host, host.held)
    host.token, host.held = token, true
    save(name, host)
    unschedule(name)
  end
  if #granted > 0 then redis.call('HSET', tally, latest, token) end
  return granted
end

-- Leases one host by its name. If the token holds it already, the reply to this call was lost.
function operations.lease_host()
  local name, token, term = arg(), arg(), number()
  lapse()
  local host = load(name)
  if host.token ~= '' and host.token ~= token then return {} end
  local granted = { name, host.state, host.held and 1 or 0, host.paused, host.pages, {} }
  host.token, host.held = token, true
  save(name, host)
  unschedule(name)
  redis.call('ZADD', leases, now + term, name)
  return { granted }
end

-- Answers with the host's pause, or -1 if the lease has ended, with the front of its queue, and
-- with the members from which the worker takes a sample.
function operations.report()
  local name, token, term, pause, want = arg(), arg(), number(), number(), number()
  local fraction, candidates = number(), number()
  local has_state, state, release, ready = arg() == '1', arg(), arg(), number()
  local host = load(name)
  host.paused = math.max(host.paused, pause)
  if host.token ~= token or tonumber(redis.call('ZSCORE', leases, name) or 0) <= now then
    if pause > 0 then save(name, host) end
    return { -1, {}, {} }
  end
  local function count_as(outcome, ended)
    redis.call('HINCRBY', tally, outcome, ended)
    if outcome == 'fetched' or outcome == 'failed' then host.pages = host.pages + ended end
  end
  for _ = 1, number() do
    local outcome, count = arg(), number()
    count_as(outcome, redis.call('ZREM', queue, unpack(ARGV, at + 1, at + count)))
    at = at + count
  end
  for _ = 1, number() do
    local member, fingerprint, outcome, rank, payload = arg(), arg(), arg(), number(), arg()
    if redis.call('ZREM', queue, member) == 1 then
      local is_promoted = standing_of(fingerprint) == PROMOTED
      redis.call('ZREM', last, fingerprint)
      if outcome == 'skipped' and is_promoted then
        enqueue(name, READY, rank, payload)
      else
        count_as(outcome, 1)
        if outcome == 'skipped' then redis.call('ZADD', last, LEFT, fingerprint) end
      end
    end
  end
  for _ = 1, number() do
    local member, lane, time, payload = arg(), arg(), number(), arg()
    if redis.call('ZREM', queue, member) == 1 then enqueue(name, lane, time, payload) end
  end
  if has_state then host.state = state end
  if release == '' then
    save(name, host)
    redis.call('ZADD', leases, now + term, name)
    return { host.paused, front(name, want), candidates > 0 and around(name, fraction, candidates) or {} }
  end
  host.token, host.held, host.parked, host.ready = '', false, release == 'parked', math.max(ready, now)
  save(name, host)
  redis.call('ZREM', leases, name)
  schedule(name, host)
  return { -1, {}, {} }
end

-- Takes the fingerprints of keys, each with a URL. Both there and in the answers, the key itself is ''.
function operations.firsts()
  local buckets, answers = 1 + math.floor(tonumber(redis.call('HGET', tally, 'seen') or 0) / LOAD), {}
  while at < #ARGV do
    local key, url = arg(), arg()
    local first = redis.call('HGET', firsts, key)
    if not first and url ~= '' and not (redis.call('HGET', seen, bucket_of(key, buckets)) or ''):find(key, 1, true) then
      redis.call('HSET', firsts, key, url)
      first = url
    end
    answers[#answers + 1] = first or ''
  end
  return answers
end

-- A mark is 8 bytes for its content and 4 for its page. A bucket that is full forgets its oldest.
local MARK, MARK_BUCKETS, BUCKET_SIZE = 12, 8192, 64 * 12

function operations.marks()
  local most, given, pages = number(), arg(), {}
  for start = 1, #given, MARK do
    if most == 0 then break end
    local mark = given:sub(start, start + MARK - 1)
    local bucket = struct.unpack('>I2', mark) % MARK_BUCKETS
    local records = redis.call('HGET', marks, bucket) or ''
    local found = records:find(mark:sub(1, 8), 1, true)
    if not found then redis.call('HSET', marks, bucket, (records .. mark):sub(-BUCKET_SIZE)) end
    local standing = found and records:sub(found, found + MARK - 1) or mark
    if standing == mark then most = most - 1 end
    pages[#pages + 1] = struct.unpack('>I4', standing, 9)
  end
  return pages
end

-- Answers each claim with whether it is granted, the domain's bytes, and whether its holder vanished.
function operations.claim()
  local answers = {}
  while at < #ARGV do
    local name, worker, term, verb, given = arg(), arg(), number(), arg(), arg()
    local holder, expires, state = '', 0, ''
    local packed = redis.call('HGET', domains, name)
    if packed then holder, expires, state = cmsgpack.unpack(packed) end
    local is_granted = holder == worker or verb == 'take' and (holder == '' or expires <= now)
    if is_granted then
      if verb ~= 'take' then state = given end
      redis.call('HSET', domains, name, cmsgpack.pack(verb == 'release' and '' or worker, now + term, state))
    end
    answers[#answers + 1] = { is_granted and 1 or 0, state, (holder ~= '' and holder ~= worker) and 1 or 0 }
  end
  return answers
end

function operations.pause()
  local name, pause = arg(), number()
  local host = load(name)
  -- A repetition writes too, since WAIT covers only what its own connection wrote.
  if pause > 0 then
    host.paused = math.max(host.paused, pause)
    save(name, host)
  end
  return host.paused
end

-- How many hosts one call looks at, and how many hosts and URLs one call wakes.
local SCAN_AT_ONCE, WAKE_AT_ONCE = 200, 500

-- One step of a scan for hosts that are parked or have URLs set aside. Only the hash has them all:
-- a host that is leased, or has an empty queue, is not in the schedule.
-- Answers with the next cursor, the last serial, and those hosts in the form that `wake` takes.
function operations.sleepers()
  local cursor, fields = unpack(redis.call('HSCAN', hosts, arg(), 'COUNT', SCAN_AT_ONCE))
  local found = {}
  for index = 1, #fields, 2 do
    local name, _, is_parked = fields[index], cmsgpack.unpack(fields[index + 1])
    local queue_end = name .. '\1'
    if is_parked or redis.call('ZLEXCOUNT', queue, '[' .. place(name, ASIDE, 0), '(' .. queue_end) > 0 then
      found[#found + 1] = name
      found[#found + 1] = queue_end
    end
  end
  return { cursor, serial, found }
end

-- Reads one of postcard's integers: seven bits to a byte, the lowest first. Also returns its end.
local function varint(bytes, start)
  local value = 0
  for index = start, start + 4 do
    local byte = bytes:byte(index) or 0
    value = value + byte % 128 * 128 ^ (index - start)
    if byte < 128 then return value, index + 1 end
  end
  return 0, start + 5
end

-- A payload starts with the length of the URL, the URL and the depth. Ranks stop where `add`'s do.
local function depth_of(payload)
  local length, start = varint(payload, 1)
  return math.min(varint(payload, start + length), 65535)
end

-- Looks at up to `count` set-aside members that sort before `before`, and makes ready those that are
-- no newer than `last_serial`. Returns how many it looked at, and where to go on from.
-- It walks backwards, so that a worker who sets URLs aside again cannot stay ahead of it.
local function wake_host(name, before, count, last_serial)
  local expires = tonumber(redis.call('ZSCORE', leases, name))
  -- A live lease may hold any member whose time has come, and will report it by its present key.
  local from = place(name, ASIDE, expires and expires > now and now + 1 or 0)
  local members = redis.call('ZREVRANGEBYLEX', queue, '(' .. before, '[' .. from, 'LIMIT', 0, count)
  for _, member in ipairs(members) do
    local its_serial, payload = member:sub(#name + 19, #name + 30), member:sub(#name + 31)
    if tonumber(its_serial, 16) <= last_serial then
      redis.call('ZREM', queue, member)
      redis.call('ZADD', queue, 0, place(name, READY, depth_of(payload)) .. its_serial .. payload)
    end
    before = member:sub(1, #name + 30)
  end
  local host = load(name)
  host.parked, host.ready = false, 0
  save(name, host)
  if not expires then schedule(name, host) end
  return #members, before
end

-- Takes the last serial, and pairs of a host and a place in its queue. Answers with the pairs that
-- are left to do.
function operations.wake()
  local last_serial, room, left = number(), WAKE_AT_ONCE, {}
  while at < #ARGV do
    local name, before, done = arg(), arg(), false
    if room > 0 then
      local count
      count, before = wake_host(name, before, room, last_serial)
      done = count < room
      room = room - count - 1
    end
    if not done then
      left[#left + 1] = name
      left[#left + 1] = before
    end
  end
  return left
end

local reply = operations[arg()]()
if serial > 0 then redis.call('HSET', tally, 'serial', serial, 'now', now) end
return reply
