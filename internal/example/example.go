// Package example holds what the documentation's examples share, so that each can
// keep to its subject. It links no store: for one, see package exampledb.
package example

import (
	"crypto/rand"
	"os"
	"strings"
)

// Check stands for a program's own handling of errors. It panics.
func Check(err error) {
	if err != nil {
		panic(err)
	}
}

// Name returns a name for a database or a namespace that no other run has.
func Name() string { return "example_" + strings.ToLower(rand.Text()) }

// Folder returns a new, empty folder, and a function that removes it.
func Folder() (dir string, remove func()) {
	dir, err := os.MkdirTemp("", "readside-example")
	Check(err)
	return dir, func() { Check(os.RemoveAll(dir)) }
}
