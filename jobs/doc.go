// Package jobs runs work that expects flakiness, and keeps it in MongoDB.
//
// A [Kind] of job is a list of named steps over a typed state, which is saved
// after each step. A job whose step fails, or whose process dies, goes on from
// that step in any process that calls [Queue.Work]. One that keeps failing is
// parked for an operator.
//
// A step runs at least once. Pass [Run.IdempotencyKey] to the services that it
// calls, so that they can tell a repeat.
package jobs
