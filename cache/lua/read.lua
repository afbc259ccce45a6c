-- KEYS: the ledger, then tags. ARGV: fields of the ledger.
-- Returns the time in milliseconds, those fields, and the versions of the tags.
local time = redis.call('TIME')
local reply = redis.call('HMGET', KEYS[1], unpack(ARGV))
table.insert(reply, 1, string.format('%d', time[1] * 1000 + math.floor(time[2] / 1000)))
for i = 2, #KEYS, 1000 do -- unpack has a limit
  for _, version in ipairs(redis.call('MGET', unpack(KEYS, i, math.min(i + 999, #KEYS)))) do
    reply[#reply + 1] = version
  end
end
return reply
