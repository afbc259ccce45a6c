//go:build !cgo

package embedded

// defaultCacheSize is half of that with cgo. Pebble's cache is then on Go's heap,
// which the collector lets grow to twice what is in use.
const defaultCacheSize = 128 << 20
