//go:build cgo

package embedded

// defaultCacheSize leaves room for a query on a large graph within 1 GB.
const defaultCacheSize = 256 << 20
