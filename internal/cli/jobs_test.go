package cli_test

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/readside/readside/jobs"
	"github.com/readside/readside/mongofeed"
)

func TestJobs(t *testing.T) {
	t.Parallel()
	ctx, address := t.Context(), mongoDatabase(t)
	db, err := mongofeed.Open(ctx, address, nil)
	check(t, err)
	defer db.Close()
	queue, err := jobs.New(db.Database(), &jobs.Options{MaxTries: 1, Logger: slog.New(slog.DiscardHandler)})
	check(t, err)
	mail, err := jobs.Define(queue, "mail", jobs.Step("send", func(_ context.Context, job *jobs.Run[[]int]) error {
		if job.Key == "bob" {
			return errors.New("dial smtp://app:hunter2@mail: refused")
		}
		return nil
	}))
	check(t, err)
	working, stop := context.WithCancel(ctx)
	var worker sync.WaitGroup
	worker.Go(func() { _ = queue.Work(working) }) // the jobs' statuses tell
	for _, key := range []string{"ada", "bob"} {
		_, err = mail.Enqueue(ctx, key, []int{7})
		check(t, err)
		_, err = mail.Wait(ctx, key)
		equal(t, errors.Is(err, jobs.ErrStopped), key == "bob")
	}
	stop()
	worker.Wait()

	p := newProject(t, "", address)
	p.expect(0, "jobs list mail --limit 1 --state",
		`^{"kind":"mail","key":"ada","status":"done","step":null,"tries":1,"updated":"[^"]+Z","due":null,"error":null,"state":\[7\]}\n$`)
	p.expect(0, "jobs list --status parked", `^{"kind":"mail","key":"bob","status":"parked","step":"send",.*app:xxxxx@mail: refused"}\n$`)
	p.expect(0, "jobs list --collection josb", `^readside: \w+ has no collection "josb"`)
	p.expect(2, "jobs list --status stuck", "give waiting, running")
	p.expect(2, "jobs list --store folder", "needs a MongoDB store")
	p.expect(2, "jobs retry mail", "too few arguments")
	p.expect(1, "jobs retry mail ada eve bob", `^{"kind":"mail","key":"bob","status":"waiting"}\n.*"ada".*it is done.*"eve": not found`)
	p.expect(0, "jobs cancel mail bob", `^{"kind":"mail","key":"bob","status":"canceled"}\n$`)
	p.expect(0, "export", "^[^{]*$") // jobs are none of the store's documents

	_, err = db.Database().Collection(jobs.DefaultCollection).InsertOne(ctx, bson.M{"_id": "mail/amy", "format": 2})
	check(t, err)
	p.expect(1, "jobs list", `"key":"ada".*"key":"bob","status":"canceled","step":"send","tries":0.*stored in format 2`)
}
