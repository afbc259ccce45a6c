-- KEYS: the ledger. ARGV: how many rebuilds to add.
-- Tickets start at the time, so that after an eviction they pass those in hand.
local time = redis.call('TIME')
redis.call('HDEL', KEYS[1], '') -- as in commit.lua
redis.call('HSETNX', KEYS[1], 'tickets', string.format('%d', time[1] * 1000000 + time[2]))
return {redis.call('HINCRBY', KEYS[1], 'tickets', 1), redis.call('HINCRBY', KEYS[1], 'rebuilds', ARGV[1])}
