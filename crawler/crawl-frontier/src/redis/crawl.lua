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
end
