package jobs

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/readside/readside/atomic"
)

const (
	maxName  = 1024
	maxState = 8 << 20 // well within a MongoDB document
)

// A Kind is a kind of job whose state is an S, which is stored as JSON.
type Kind[S any] struct {
	queue *Queue
	name  string
	steps outline
}

// Define declares a kind of job, and makes q's workers take jobs of that kind.
func Define[S any](q *Queue, name string, steps ...StepOf[S]) (*Kind[S], error) {
	k := &Kind[S]{queue: q, name: name}
	for _, s := range steps {
		k.steps = append(k.steps, s.step)
	}
	if err := q.define(name, k.steps); err != nil {
		return nil, fmt.Errorf("define %q: %w", name, err)
	}
	return k, nil
}

func (q *Queue) define(name string, steps outline) error {
	if err := checkName("a kind's name", name); err != nil {
		return err
	}
	if err := steps.check(); err != nil {
		return err
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case strings.Contains(name, "/"):
		return invalidf(`a kind's name cannot hold "/"`)
	case q.kinds[name] != nil:
		return invalidf("the queue has a kind of that name already")
	}
	q.kinds[name] = steps
	return nil
}

func checkName(what, text string) error {
	if text == "" || len(text) > maxName || !utf8.ValidString(text) {
		return invalidf("%s must be 1 to %d bytes of UTF-8", what, maxName)
	}
	return nil
}

// Enqueue adds a job, unless this kind has one with that key. That one is then
// left as it is, whatever its state and status, so Enqueue is safe to repeat after
// any error. A key is free again Options.Retention after its job has ended.
//
// If ctx carries a transaction, the job is committed with it.
func (k *Kind[S]) Enqueue(ctx context.Context, key string, state S) (created bool, err error) {
	if created, err = k.enqueue(ctx, key, state); created {
		k.queue.nudge()
	}
	return created, explain("enqueue", k.name, key, err)
}

func (k *Kind[S]) enqueue(ctx context.Context, key string, state S) (bool, error) {
	if err := checkName("a key", key); err != nil {
		return false, err
	}
	data, err := encodeState(&state)
	if err != nil {
		return false, err
	}
	if _, err := decodeState[S](string(data)); err != nil {
		return false, err
	}
	steps, _ := k.steps.fit(nil) // with no entries, none can be unknown
	fresh := bson.M{"$mergeObjects": bson.A{
		atomic.Literal(record{Format: format, Kind: k.name, Key: key, Nonce: rand.Text(), Status: Waiting, Steps: steps, State: string(data)}),
		bson.M{"_id": "$_id", "created": now, "updated": now, "due": now},
	}}
	ifAbsent := bson.A{bson.M{"$replaceWith": when("$format", "$$ROOT", fresh)}}
	return k.queue.jobs.Upsert(ctx, atomic.ID(idOf(k.name, key)), atomic.RawChange(ifAbsent))
}

// Wait returns a job's state once it is done. If the job is failed, parked or
// canceled instead, the error is [ErrStopped].
func (k *Kind[S]) Wait(ctx context.Context, key string) (state S, err error) {
	for pause := time.Millisecond; ; pause = min(2*pause, k.queue.opts.Poll) {
		job, err := k.queue.Get(ctx, k.name, key)
		if err != nil {
			return state, err
		}
		switch job.Status {
		case Done:
			state, err = decodeState[S](string(job.State))
			return state, explain("wait for", k.name, key, err)
		case Failed, Parked:
			return state, explain("wait for", k.name, key, fmt.Errorf("%w: %s at step %q: %s", ErrStopped, job.Status, job.Step, job.Error))
		case Canceled:
			return state, explain("wait for", k.name, key, fmt.Errorf("%w: canceled at step %q", ErrStopped, job.Step))
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return state, ctx.Err()
		}
	}
}

func encodeState(state any) ([]byte, error) {
	data, err := json.Marshal(state)
	switch {
	case err != nil:
		return nil, invalidf("the state does not encode: %w", err)
	case len(data) > maxState:
		return nil, invalidf("the state is %d bytes of JSON, and the most is %d", len(data), maxState)
	}
	return data, nil
}

func decodeState[S any](data string) (state S, err error) {
	if err := json.Unmarshal([]byte(data), &state); err != nil {
		return state, invalidf("the state does not decode: %w", err)
	}
	return state, nil
}
