-- The crawl's time, in which all times are stored. It is Redis's plus an offset, which takes up
-- any jump of Redis's clock, so no stored time has to be rewritten. Safe to repeat.
-- Answers with that time and with the base, which workers subtract to get the time of day.
local notes, _, workers = unpack(KEYS)
local operation, name = ARGV[1], ARGV[2]
-- Between which times it must be, by the last answer and a running worker's steady clock.
local earliest, latest, is_second_try = tonumber(ARGV[3]), tonumber(ARGV[4]), ARGV[5] == '1'

local GONE, DOUBTED = -1, -2
-- A lesser difference is taken for drift. A worker that is silent for longer is taken to have ended.
local DRIFT, SILENCE = 250000, 60000000

local stored = redis.call('HMGET', notes, 'format', 'clock:last', 'clock:offset', 'clock:base', 'clock:heard')
if operation ~= 'read' and not stored[1] then return { GONE, 0 } end
local last, offset = tonumber(stored[2]), tonumber(stored[3]) or 0
local base, heard = tonumber(stored[4]) or 0, tonumber(stored[5]) or 0
if not last then
  last = 0
  for _, seen in ipairs(redis.call('HVALS', workers)) do last = math.max(last, tonumber(seen) or 0) end
end

local clock = redis.call('TIME')
local wall = clock[1] * 1000000 + clock[2]
local now = wall + offset
local is_behind = now < last or earliest and now < earliest - DRIFT
local is_ahead = latest and now > math.max(last, latest) + DRIFT
-- A call that was held up on its way looks the same as a clock that jumped ahead.
if is_ahead and not is_second_try then return { DOUBTED, 0 } end
if is_behind or is_ahead then
  now, heard = math.max(last, earliest or 0), 0
  offset = now - wall
end

if operation == 'now' then
  heard = now
  redis.call('HSET', workers, name, now)
elseif now - heard > SILENCE then
  -- Workers read each other's times in the hosts' bytes, so the base stays while any is running.
  base = offset
end
if operation ~= 'read' then
  redis.call('HSET', notes, 'clock:last', now, 'clock:offset', offset, 'clock:base', base, 'clock:heard', heard)
end
return { now, base }
