// Package bench times readside beside the bare drivers. It holds benchmarks
// only; docs/performance.md gives the method and the figures.
package bench
