-- KEYS: the ledger, the log, then tags, whose names end with their 8 bytes.
-- ARGV: the mark at the start of the load, the TTL, the version for new tags.
-- Returns the versions, or nil if a tag may have been invalidated since the mark.
local mark = redis.call('HGET', KEYS[1], 'mark')
if mark ~= ARGV[1] then
  local wanted = {}
  for i = 3, #KEYS do wanted[KEYS[i]:sub(-8)] = true end
  local at = 0
  while mark ~= ARGV[1] do
    -- An item is its mark, the mark before it, and its tags. A break in that
    -- chain means that items were trimmed, evicted or lost in a failover.
    local item = redis.call('LINDEX', KEYS[2], at)
    if not item or item:sub(1, 8) ~= mark then return false end
    for i = 17, #item, 8 do
      if wanted[item:sub(i, i + 7)] then return false end
    end
    mark, at = item:sub(9, 16), at + 1
  end
end
local versions = {}
for i = 3, #KEYS do
  local version = redis.call('GET', KEYS[i])
  if not version then
    version = ARGV[3]
    redis.call('SET', KEYS[i], version, 'PX', ARGV[2])
  elseif redis.call('PTTL', KEYS[i]) < tonumber(ARGV[2]) then
    redis.call('PEXPIRE', KEYS[i], ARGV[2])
  end
  versions[i - 2] = version
end
return versions
