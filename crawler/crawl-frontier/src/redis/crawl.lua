#!lua
-- What belongs to a crawl as a whole. Every operation is safe to repeat.
local notes, reserved = unpack(KEYS)
local operation, name = ARGV[1], ARGV[2]

if operation == 'keep' then
  redis.call(ARGV[4] == '1' and 'HSET' or 'HSETNX', notes, name, ARGV[3])
  return redis.call('HGET', notes, name)
elseif operation == 'reserve' then
  local share, limit = tonumber(ARGV[3]), tonumber(ARGV[4])
  if limit then
    local all = redis.call('HGETALL', reserved)
    for at = 1, #all, 2 do
      if all[at] ~= name then limit = limit - all[at + 1] end
    end
    -- What a worker has been given is not taken back when another raises the limit.
    share = math.min(share, math.max(limit, tonumber(redis.call('HGET', reserved, name) or 0)))
  end
  redis.call('HSET', reserved, name, share)
  return share
elseif operation == 'idle' then
  -- The workers that want a host, each with the time until which its word stands.
  local now, term = tonumber(ARGV[3]), tonumber(ARGV[4])
  local packed = redis.call('HGET', notes, 'workers:idle')
  local idle, others = {}, 0
  for worker, ends in pairs(packed and cmsgpack.unpack(packed) or {}) do
    if worker ~= name and ends > now then idle[worker], others = ends, others + 1 end
  end
  if term > 0 then idle[name] = now + term end
  -- A crawl that was deleted must not come back as this one note.
  if (packed or term > 0) and redis.call('HGET', notes, 'format') then
    redis.call('HSET', notes, 'workers:idle', cmsgpack.pack(idle))
  end
  return others
end
