-- The Redis store's atomic steps. ARGV is the key prefix, the step, its msgpack plan, and then
-- any participant states, end to end: they are binary, and the msgpack in Lua has only text.
-- A full Redis refuses a script at its first write or not at all, so no step is left half done.
local prefix, step, plan = ARGV[1], ARGV[2], cmsgpack.unpack(ARGV[3])
local steps, none = {}, {}

local function outbox(queue, part)
  return prefix .. 'outbox:' .. part .. ':' .. queue
end

local function enqueue(messages)
  for _, message in ipairs(messages) do
    local queue, key, body, at = unpack(message)
    redis.call('SADD', prefix .. 'queues', queue)
    redis.call('HSET', outbox(queue, 'body'), key, body)
    redis.call('ZADD', outbox(queue, 'queued'), 'NX', at, key)
    -- A replaced message keeps its lease, so that it cannot overtake the one in flight.
    redis.call('ZADD', outbox(queue, 'due'), 'NX', at, key)
  end
end

local function put(name, key, value, at)
  redis.call('SADD', prefix .. 'tables', name)
  redis.call('HSET', prefix .. 'records:value:' .. name, key, value)
  redis.call('ZADD', prefix .. 'records:at:' .. name, at, key)
end

-- One call for many pairs costs far less than a call for each. Lua unpacks at most 8,000 values.
local function each_thousand(values, command)
  for first = 1, #values, 1000 do command(unpack(values, first, math.min(first + 999, #values))) end
end

local function list(name, ranks_and_ids)
  each_thousand(ranks_and_ids, function(...)
    if redis.call('ZADD', prefix .. 'list:' .. name, ...) > 0 then
      redis.call('ZADD', prefix .. 'lists', 0, name)
    end
  end)
end

local function append(values, first, second)
  local size = #values
  values[size + 1], values[size + 2] = first, second
end

local function unlist(name, id)
  local key = prefix .. 'list:' .. name
  if redis.call('ZREM', key, id) == 1 and redis.call('EXISTS', key) == 0 then
    redis.call('ZREM', prefix .. 'lists', name)
  end
end

local function mark(name)
  return tonumber(redis.call('ZSCORE', prefix .. 'marks', name))
end

-- A value begins with its version in hexadecimal. Version 0 is nobody, and -1 a garbled value.
local function has_version(key, version)
  local found = redis.call('GETRANGE', key, 0, 7)
  if version < 0 then return found ~= '' and not found:match(('[0-9a-f]'):rep(8)) end
  return found == (version == 0 and '' or ('%08x'):format(version))
end

-- `writes` is flat, with 8 values for each participant, since a table apiece would cost more.
function steps.write(format, writes, marks, messages, records, expects)
  for name, value in pairs(expects) do
    if (mark(name) or -math.huge) < value then return false end
  end
  redis.call('SET', prefix .. 'format', format, 'NX')
  local conflicts, states, lists, blob, at = {}, {}, {}, ARGV[4], 0
  for i = 1, #writes, 8 do
    local id, version, kept, bulk_size, rest_size, listed, unlisted, own = unpack(writes, i, i + 7)
    local key, bulk = prefix .. 'participant:' .. id, prefix .. 'bulk:' .. id
    local rest_at, next_at = at + bulk_size, at + bulk_size + rest_size
    -- A bulk that was lost or cut since it was read is a conflict too.
    if has_version(key, version) and (kept == 0 or redis.call('STRLEN', bulk) == kept) then
      append(states, key, ('%08x'):format(math.max(version + 1, 1)) .. blob:sub(rest_at + 1, next_at))
      if kept == 0 then append(states, bulk, blob:sub(at + 1, rest_at)) end
      if version == 0 then redis.call('ZADD', prefix .. 'participants', 0, id) end
      for _, name in ipairs(unlisted or none) do unlist(name, id) end
      for name, rank in pairs(listed) do
        lists[name] = lists[name] or {}
        append(lists[name], rank, id)
      end
      enqueue(own or none)
    else
      conflicts[#conflicts + 1] = id
    end
    at = next_at
  end
  each_thousand(states, function(...) redis.call('MSET', ...) end)
  for name, members in pairs(lists) do list(name, members) end
  if #conflicts == 0 then
    enqueue(messages)
    for _, record in ipairs(records) do put(unpack(record)) end
    for name, value in pairs(marks) do redis.call('ZADD', prefix .. 'marks', 'GT', value, name) end
  end
  return conflicts
end

function steps.remove(id, tombstone)
  put(unpack(tombstone))
  for _, name in ipairs(redis.call('ZRANGE', prefix .. 'lists', 0, -1)) do unlist(name, id) end
  redis.call('ZREM', prefix .. 'participants', id)
  redis.call('DEL', prefix .. 'bulk:' .. id)
  return redis.call('DEL', prefix .. 'participant:' .. id)
end

function steps.acquire(name, now, seconds)
  if (mark(name) or now) > now then return 0 end
  redis.call('ZADD', prefix .. 'marks', now + seconds, name)
  return 1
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
