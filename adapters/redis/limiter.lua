-- Throttles and concurrency for all workers. Arithmetic only: times are microseconds on Redis's clock.
--
-- KEYS: the caller's last answer, the transport's throttle, then each ask's throttle and slots.
-- ARGV: holder, serial, the transport's interval, slack, slot lease, then ASK_FIELDS numbers for each ask.
-- Returns mails, slots, bound and wait for each ask.

local ASK_FIELDS = 9
local UNBOUND, BY_SENDER_RATE, BY_TRANSPORT_RATE, BY_CONCURRENCY = 0, 1, 2, 3
-- How long a rank that was cut short keeps its place after it could next be served.
local PLACE_KEPT = 400000
-- When to ask again after yielding, or after finding no free slot.
local POLL = 50000

local function text(number)
  return string.format('%.3f', number)
end

local function keep_until(key, moment, now)
  local life = math.ceil((moment - now) / 1000) + 1000
  if redis.call('PTTL', key) < life then
    redis.call('PEXPIRE', key, life)
  end
end

-- A rank that wants more than it got holds back the less urgent ones. The last rank has nobody to hold back.
local function keep_place(key, rank, wanted, until_moment, now)
  if rank < 2 and wanted then
    redis.call('HSET', key, 'rank' .. rank, text(until_moment + PLACE_KEPT))
    keep_until(key, until_moment + PLACE_KEPT, now)
  elseif rank < 2 then
    redis.call('HDEL', key, 'rank' .. rank)
  end
end

local function must_yield(key, rank, now)
  for urgent = 0, rank - 1 do
    if tonumber(redis.call('HGET', key, 'rank' .. urgent) or 0) > now then
      return true
    end
  end
  return false
end

-- A throttle is the moment at which the next mail is due, were all mail evenly paced.
local function open_throttle(key, interval, slack, ask, now)
  if interval == 0 then
    return {room = math.huge}
  end
  local due = tonumber(redis.call('HGET', key, 'due') or 0)
  -- The upper bound matters after the rate was raised.
  due = math.max(now, math.min(due, now + slack + interval) - ask.unused * interval)
  local yields = ask.mails > 0 and must_yield(key, ask.rank, now)
  local room = yields and 0 or math.max(0, math.floor((now + slack - due) / interval) + 1)
  return {key = key, interval = interval, due = due, room = room, yields = yields}
end

-- Returns how long until the throttle has room again.
local function spend(throttle, mails, binds, slack, ask, now)
  if not throttle.key then
    return 0
  end
  local due = throttle.due + mails * throttle.interval
  local wait = math.max(due - slack - now, throttle.yields and POLL or 0)
  redis.call('HSET', throttle.key, 'due', text(due))
  keep_until(throttle.key, due, now)
  if ask.mails > 0 then
    keep_place(throttle.key, ask.rank, binds, now + wait, now)
  end
  return wait
end

-- Returns the mails that fit and the slots that the holder has from now on.
local function take_slots(key, holder, lease, ask, mails, now)
  local free = ask.concurrency
  local fields = redis.call('HGETALL', key)
  for i = 1, #fields, 2 do
    local count, expires = string.match(fields[i + 1], '^(%d+) (.+)$')
    if count and tonumber(expires) <= now then
      redis.call('HDEL', key, fields[i])
    elseif count and fields[i] ~= holder then
      free = free - tonumber(count)
    end
  end
  local wanted = mails
  if must_yield(key, ask.rank, now) then
    mails = 0
  end
  local slots = math.max(ask.keep_slots, mails > 0 and math.min(free, ask.max_slots, ask.held + mails) or 0)
  -- More slots than are free: the limit was lowered, or Redis forgot them. They drain.
  mails = slots > free and 0 or math.max(0, math.min(mails, slots * ask.per_slot - ask.held))
  if slots > 0 then
    redis.call('HSET', key, holder, slots .. ' ' .. text(now + lease))
    keep_until(key, now + lease, now)
  else
    redis.call('HDEL', key, holder)
  end
  if wanted > 0 then
    keep_place(key, ask.rank, slots == 0, now + POLL, now)
  end
  return mails, slots
end

local function grant(keys, args)
  local holder, serial = args[1], tonumber(args[2])
  local last = redis.call('GET', keys[1])
  if last then
    last = cmsgpack.unpack(last)
    if last[1] == serial then
      return last[2]
    elseif last[1] > serial then
      return redis.error_reply('this call was overtaken by a later one')
    end
  end

  local time = redis.call('TIME')
  local now = time[1] * 1000000 + time[2]
  local transport_interval, slack, lease = tonumber(args[3]), tonumber(args[4]), tonumber(args[5])
  local answer = {}
  for n = 0, (#keys - 2) / 2 - 1 do
    local function field(i)
      return tonumber(args[5 + n * ASK_FIELDS + i])
    end
    local ask = {
      rank = field(1), interval = field(2), concurrency = field(3), mails = field(4), unused = field(5),
      keep_slots = field(6), max_slots = field(7), held = field(8), per_slot = field(9),
    }
    local transport = open_throttle(keys[2], transport_interval, slack, ask, now)
    local sender = open_throttle(keys[3 + 2 * n], ask.interval, slack, ask, now)
    local mails, slots, bound = ask.mails, 0, UNBOUND
    if sender.room < mails then
      mails, bound = sender.room, BY_SENDER_RATE
    end
    if transport.room < mails then
      mails, bound = transport.room, BY_TRANSPORT_RATE
    end
    if ask.concurrency > 0 then
      local paced = mails
      mails, slots = take_slots(keys[4 + 2 * n], holder, lease, ask, mails, now)
      if mails < paced then
        bound = BY_CONCURRENCY
      end
    end
    local waits = {
      spend(sender, mails, bound == BY_SENDER_RATE, slack, ask, now),
      spend(transport, mails, bound == BY_TRANSPORT_RATE, slack, ask, now),
      -- A holder with some slots has mail finishing all the time.
      mails == 0 and slots == 0 and POLL or 0,
    }
    for _, value in ipairs({mails, slots, bound, math.ceil(waits[bound] or 0)}) do
      answer[#answer + 1] = value
    end
  end
  redis.call('SET', keys[1], cmsgpack.pack({serial, answer}), 'PX', math.ceil(lease / 1000))
  return answer
end

redis.register_function('FUNCTION_NAME', grant)
