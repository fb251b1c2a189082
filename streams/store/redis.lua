-- The Redis store's atomic steps. ARGV is the key prefix, the step, its msgpack plan, and then
-- any participant states, which are large and so stay out of the plan.
local prefix, step, plan = ARGV[1], ARGV[2], cmsgpack.unpack(ARGV[3])
local steps = {}

local function outbox(queue, part)
  return prefix .. 'outbox:' .. part .. ':' .. queue
end

local function enqueue(messages)
  for _, message in ipairs(messages) do
    local queue, key, body, at = unpack(message)
    redis.call('HSET', outbox(queue, 'body'), key, body)
    redis.call('ZADD', outbox(queue, 'queued'), 'NX', at, key)
    -- A replaced message keeps its lease, so that it cannot overtake the one in flight.
    redis.call('ZADD', outbox(queue, 'due'), 'NX', at, key)
  end
end

function steps.write(writes, marks, messages, records)
  local conflicts = {}
  for i, write in ipairs(writes) do
    local id, version, listed, unlisted, own_messages = unpack(write)
    local key = prefix .. 'participant:' .. id
    if redis.call('GETRANGE', key, 0, 7) == version then
      redis.call('SET', key, ARGV[3 + i])
      if version == '' then redis.call('ZADD', prefix .. 'participants', 0, id) end
      for _, name in ipairs(unlisted) do redis.call('ZREM', prefix .. 'list:' .. name, id) end
      for name, rank in pairs(listed) do redis.call('ZADD', prefix .. 'list:' .. name, rank, id) end
      enqueue(own_messages)
    else
      conflicts[#conflicts + 1] = id
    end
  end
  if #conflicts == 0 then
    enqueue(messages)
    for _, record in ipairs(records) do
      local name, key, value, at = unpack(record)
      redis.call('HSET', prefix .. 'records:value:' .. name, key, value)
      redis.call('ZADD', prefix .. 'records:at:' .. name, at, key)
    end
    for name, value in pairs(marks) do redis.call('ZADD', prefix .. 'marks', 'GT', value, name) end
  end
  return conflicts
end

function steps.claim(queue, now, lease, limit)
  local due, claimed = outbox(queue, 'due'), {}
  for i, key in ipairs(redis.call('ZRANGE', due, '-inf', now, 'BYSCORE', 'LIMIT', 0, limit)) do
    redis.call('ZADD', due, now + lease, key)
    claimed[i] = {
      key,
      redis.call('HGET', outbox(queue, 'body'), key),
      redis.call('ZSCORE', outbox(queue, 'queued'), key),
      redis.call('HINCRBY', outbox(queue, 'attempts'), key, 1),
    }
  end
  return claimed
end

function steps.sent(messages)
  for _, message in ipairs(messages) do
    local queue, key, body = unpack(message)
    local waiting = redis.call('HGET', outbox(queue, 'body'), key)
    redis.call('HDEL', outbox(queue, 'attempts'), key)
    if waiting == body then
      redis.call('HDEL', outbox(queue, 'body'), key)
      redis.call('ZREM', outbox(queue, 'due'), key)
      redis.call('ZREM', outbox(queue, 'queued'), key)
    elseif waiting then
      local queued_at = redis.call('ZSCORE', outbox(queue, 'queued'), key)
      redis.call('ZADD', outbox(queue, 'due'), queued_at, key)
    end
  end
end

function steps.records(name, limit, offset)
  local found = {}
  if limit == 0 then return found end
  local at = prefix .. 'records:at:' .. name
  local page = redis.call('ZRANGE', at, offset, offset + limit - 1, 'REV', 'WITHSCORES')
  for i = 1, #page, 2 do
    local value = redis.call('HGET', prefix .. 'records:value:' .. name, page[i])
    found[#found + 1] = { page[i], value, page[i + 1] }
  end
  return found
end

function steps.delete(name, key)
  redis.call('ZREM', prefix .. 'records:at:' .. name, key)
  return redis.call('HDEL', prefix .. 'records:value:' .. name, key)
end

function steps.trim(name, keep)
  for _, key in ipairs(redis.call('ZRANGE', prefix .. 'records:at:' .. name, 0, -keep - 1)) do
    steps.delete(name, key)
  end
end

return steps[step](unpack(plan))
