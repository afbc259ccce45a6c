-- KEYS: the ledger, the log, the tags to delete, then shards of records.
-- ARGV: as named below, then for each record its shard's place in KEYS, the
-- document and its tags. Returns 0 if it does not follow the stored progress.
local follows, progress, fresh, epoch, forget, mark, unlogged, logLength, count = unpack(ARGV, 1, 9)
local ledger, log, lastTag = KEYS[1], KEYS[2], 2 + count
if (redis.call('HGET', ledger, 'progress') or '') ~= follows then return 0 end

-- A full server refuses a script only at its first write, and never a deletion.
redis.call('HDEL', ledger, '')
local tags = {}
for i = 3, lastTag do
  redis.call('DEL', KEYS[i])
  tags[i - 2] = KEYS[i]:sub(-8)
end
if unlogged == '1' then
  redis.call('DEL', log)
elseif mark ~= '' then
  redis.call('LPUSH', log, mark .. redis.call('HGET', ledger, 'mark') .. table.concat(tags))
  redis.call('LTRIM', log, 0, logLength - 1)
end

if forget == '1' then
  for i = lastTag + 1, #KEYS do
    redis.call('UNLINK', KEYS[i])
    redis.call('HSET', KEYS[i], '', 'whole')
  end
end
for i = 10, #ARGV, 3 do
  local shard = KEYS[tonumber(ARGV[i])]
  if ARGV[i + 2] == '' then
    redis.call('HDEL', shard, ARGV[i + 1])
  else
    redis.call('HSET', shard, ARGV[i + 1], ARGV[i + 2])
  end
end

if epoch ~= '' then redis.call('HSET', ledger, 'epoch', epoch) end
if mark ~= '' then redis.call('HSET', ledger, 'mark', mark) end
redis.call('HSET', ledger, 'progress', progress, 'fresh', fresh)
return 1
