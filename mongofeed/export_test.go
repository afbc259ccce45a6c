package mongofeed

// DrainAlways makes a load take turns with its stream however young its mark is.
func (db *DB) DrainAlways() { db.source.maxLag = 0 }

// OpenStreams counts the streams kept between calls.
func (db *DB) OpenStreams() int {
	db.source.streams.mu.Lock()
	defer db.source.streams.mu.Unlock()
	return len(db.source.streams.idle)
}
