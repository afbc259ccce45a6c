-- KEYS: a claim. ARGV: a token. It may have expired and gone to another load.
if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end
return 0
