#!lua flags=no-writes
-- What is left to do in one shard. Takes the keys of shard.lua, and the time.
local _, queue, due, parked, leases, _, tally = unpack(KEYS)
local now = math.max(tonumber(ARGV[1]), tonumber(redis.call('HGET', tally, 'now') or 0))

local function first(set)
  local found = redis.call('ZRANGE', set, 0, 0, 'WITHSCORES')
  return found[1] or '', tonumber(found[2] or -1)
end

local host, awaited = first(due)
local holder, expires = first(leases)
local lapsed = 0
if expires >= 0 and expires <= now then
  host, awaited, lapsed = holder, expires, redis.call('ZCOUNT', leases, 0, now)
end
local _, unparked = first(parked)
local ready = lapsed
if awaited >= 0 and awaited <= now then ready = ready + redis.call('ZCOUNT', due, 0, now) end
if unparked >= 0 and unparked <= now then ready = ready + redis.call('ZCOUNT', parked, 0, now) end

local counts = redis.call('HMGET', tally, 'fetched', 'failed', 'blocked')
return {
  ready, redis.call('ZCARD', leases) - lapsed, host, awaited, unparked, redis.call('ZCARD', queue),
  tonumber(counts[1] or 0), tonumber(counts[2] or 0), tonumber(counts[3] or 0),
}
