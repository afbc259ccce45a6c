package jobs

import (
	"encoding/json"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/readside/readside/atomic"
)

// A Status says where a job stands.
type Status string

// The statuses of a job.
const (
	Waiting  Status = "waiting"  // for a worker, or for its next try
	Running  Status = "running"  // or stalled, until its lease runs out
	Done     Status = "done"     // every step has succeeded
	Failed   Status = "failed"   // a step returned a [Permanent] error
	Parked   Status = "parked"   // it ran out of tries or time
	Canceled Status = "canceled" // by [Queue.Cancel]
)

// IsValid reports whether s is one of the statuses.
func (s Status) IsValid() bool {
	return slices.Contains([]Status{Waiting, Running, Done, Failed, Parked, Canceled}, s)
}

// A Job is a job as it was stored at one moment. Its times are the server's.
type Job struct {
	Kind, Key string
	Status    Status
	// Step is the first step that has not succeeded, or "" if all have.
	Step string
	// Skipped lists the steps that were [Removed] before the job reached them.
	Skipped []string
	// Tries counts the tries since the job was enqueued or an operator retried it.
	Tries int
	// Error is why the last try failed, without passwords in URLs.
	Error string
	State json.RawMessage

	Created, Updated time.Time
	// Due is when a worker may next take the job, and Expires when it will be
	// removed. Each is zero for never.
	Due, Expires time.Time
}

// format is the version of a stored job. Jobs of any other are left alone.
const format = 1

// A record is a stored job.
type record struct {
	Format int     `bson:"format"`
	Kind   string  `bson:"kind"`
	Key    string  `bson:"key"`
	Nonce  string  `bson:"nonce"` // tells this job from an expired one of the same key
	Status Status  `bson:"status"`
	Steps  []entry `bson:"steps"`
	State  string  `bson:"state"`

	Tries        int       `bson:"tries"`
	Alerts       int       `bson:"alerts,omitempty"` // failed calls of OnParked
	Error        string    `bson:"error,omitempty"`
	FirstFailure time.Time `bson:"firstFailure,omitempty"`
	Stalled      bool      `bson:"stalled,omitempty"` // the last claim found a lease run out

	Token string `bson:"token,omitempty"`
	// Due is the next try of a waiting job, the end of a lease, or the next call of
	// OnParked. So one query finds new work, stalled work and calls still owed.
	Due     time.Time `bson:"due,omitempty"`
	Created time.Time `bson:"created,omitempty"`
	Updated time.Time `bson:"updated,omitempty"`
	Expires time.Time `bson:"expires,omitempty"`
}

// An entry is a step of one job. It keeps its name when the step is renamed,
// and with it its idempotency key.
type entry struct {
	Name    string            `bson:"name"`
	Done    bool              `bson:"done,omitempty"`
	Skipped bool              `bson:"skipped,omitempty"`
	Drains  map[string]string `bson:"drains,omitempty"` // resume points
}

func pending(e entry) bool { return !e.Done && !e.Skipped }

func decodeRecord(doc bson.Raw) (r record, err error) {
	if version, _ := doc.Lookup("format").AsInt64OK(); version != format {
		return r, invalidf("job %s is stored in format %d, and this release reads format %d", doc.Lookup("_id"), version, format)
	}
	if err := bson.Unmarshal(doc, &r); err != nil {
		return r, invalidf("job %s is damaged: %w", doc.Lookup("_id"), err)
	}
	return r, nil
}

func (r record) job() Job {
	job := Job{
		Kind: r.Kind, Key: r.Key, Status: r.Status, Tries: r.Tries, Error: r.Error, State: json.RawMessage(r.State),
		Created: r.Created, Updated: r.Updated, Due: r.Due, Expires: r.Expires,
	}
	if next := slices.IndexFunc(r.Steps, pending); next >= 0 {
		job.Step = r.Steps[next].Name
	}
	for _, e := range r.Steps {
		if e.Skipped {
			job.Skipped = append(job.Skipped, e.Name)
		}
	}
	return job
}

func idOf(kind, key string) string { return kind + "/" + key }

// Jobs are written by pipelines, since only those can add to the server's clock.
const (
	now    = "$$NOW"
	remove = "$$REMOVE"
)

func after(d time.Duration) bson.M { return bson.M{"$add": bson.A{now, d.Milliseconds()}} }

func when(condition, then, otherwise any) bson.M {
	return bson.M{"$cond": bson.A{condition, then, otherwise}}
}

// set assigns expressions, so text from outside needs [atomic.Literal].
func set(fields bson.M) atomic.Change {
	return atomic.RawChange(bson.A{bson.M{"$set": fields}, bson.M{"$set": bson.M{"updated": now}}})
}

// ending returns the fields of a job that has come to its end.
func (q *Queue) ending(status Status) bson.M {
	return bson.M{"status": status, "token": remove, "due": remove, "expires": after(q.opts.Retention)}
}
