-- The peers' throttle (KEYS[1]) and daily count (KEYS[2]). Like haru's limits, they are checked and never reached.
local time = redis.call('TIME')
local now = time[1] * 1000000 + time[2]
local free_at = math.max(tonumber(redis.call('GET', KEYS[1]) or 0), now)
if free_at - now > 1000000 or redis.call('INCR', KEYS[2]) > 100000000 then
  return 0
end
redis.call('SET', KEYS[1], string.format('%d', free_at + 1))
return 1
