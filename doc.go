// Package readside reads and writes JSON documents, as your own structs, in any
// store: a folder (package embedded) or CouchDB (package couch).
//
// A document is a struct that embeds [Meta]:
//
//	type Idea struct {
//		readside.Meta
//		Title string `json:"title"`
//		Votes int    `json:"votes"`
//	}
//
//	func (Idea) DocType() string { return "idea" }
//
// [Create], [Put] and [Update] write it; [Get], [GetMany] and [List] read it.
// Package views finds documents by other keys and ranks them, and package graph
// follows their relationships.
//
// Every function is safe for concurrent use, and concurrent callers share
// requests and disk flushes. A write that returns nil is durable.
package readside
