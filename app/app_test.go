package app_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/readside/readside"
	"github.com/readside/readside/app"
	"github.com/readside/readside/embedded"
	"github.com/readside/readside/feed"
	"github.com/readside/readside/internal/testenv"
	"github.com/readside/readside/internal/testproxy"
	"github.com/readside/readside/model"
	"github.com/readside/readside/views"
)

type Idea struct {
	readside.Meta
	Votes int `json:"votes"`
}

func (Idea) DocType() string { return "idea" }

func Example() {
	ctx := context.Background()
	dir := must(os.MkdirTemp("", "example"))
	defer func() { _ = os.RemoveAll(dir) }()

	m := must(model.Parse(filepath.Join(dir, "readside.yaml"), []byte(`
ladders:
  best: {type: idea, score: votes}
`)))
	a := must(app.Open(ctx, m, nil))
	defer a.Close()
	db := must(a.Views(ctx))

	if err := views.Deploy(ctx, db, m.Declarations()...); err != nil {
		panic(err)
	}
	if err := readside.PutMany(ctx, a, []Idea{{readside.Meta{ID: "roof"}, 3}, {readside.Meta{ID: "shed"}, 5}}); err != nil {
		panic(err)
	}
	place := must(must(m.Ladder("best")).Place(ctx, db, "roof"))
	fmt.Printf("rank %d of %d, %g behind %s\n", place.Rank, place.Of, place.ToTie, place.Next)
	// Output: rank 2 of 2, 2 behind shed
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func is(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got %v, want %v", err, want)
	}
}

func TestSettingsReachTheStore(t *testing.T) {
	for name, address := range map[string]func(testing.TB) string{"embedded": testing.TB.TempDir, "couch": testenv.CouchDatabase} {
		t.Run(name, func(t *testing.T) {
			m := &model.Model{Store: model.At(address(t)), TypeField: "kind"}
			_, err := app.Open(t.Context(), m, &app.Options{MustExist: true})
			is(t, err, readside.ErrNotFound)

			refusal := errors.New("refused")
			a, err := app.Open(t.Context(), m, &app.Options{Validate: func(context.Context, readside.Doc) error { return refusal }})
			is(t, err, nil)
			is(t, readside.Put(t.Context(), a, &Idea{}), refusal)
			if got := a.Documents().TypeField(); got != "kind" {
				t.Errorf("the type field is %q", got)
			}

			is(t, a.Close(), nil)
			_, err = readside.Get[Idea](t.Context(), a, "roof")
			is(t, err, readside.ErrClosed)
		})
	}
}

func TestStoresThatCannotBeOpened(t *testing.T) {
	for address, want := range map[string]error{
		"":                       readside.ErrInvalid,
		"ftp://db.invalid/ideas": readside.ErrInvalid,
	} {
		_, err := app.Open(t.Context(), &model.Model{Store: model.At(address)}, nil)
		is(t, err, want)
	}
}

const mirrored = `
mirror: ./mirror
ladders:
  best: {type: idea, score: votes}
`

func ExampleApp_Follow() {
	ctx, stop := context.WithCancel(context.Background())
	dir := must(os.MkdirTemp("", "example"))
	defer func() { _ = os.RemoveAll(dir) }()

	m := must(model.Parse(filepath.Join(dir, "readside.yaml"), []byte(mirrored)))
	a := must(app.Open(ctx, m, nil))
	defer a.Close()
	stopped := make(chan error)
	go func() { stopped <- a.Follow(ctx) }()

	if err := readside.Put(ctx, a, &Idea{readside.Meta{ID: "roof"}, 3}); err != nil {
		panic(err)
	}
	if err := a.Wait(ctx); err != nil {
		panic(err)
	}
	top := must(must(m.Ladder("best")).Top(ctx, must(a.Views(ctx)), 1))
	stop()
	fmt.Println(a.Projections(), top[0].ID, <-stopped)
	// Output: [mirror] roof <nil>
}

func open(t *testing.T, m *model.Model, opts *app.Options) *app.App {
	t.Helper()
	a, err := app.Open(t.Context(), m, opts)
	is(t, err, nil)
	t.Cleanup(func() { is(t, a.Close(), nil) })
	return a
}

var impatient = feed.Options{Patience: 50 * time.Millisecond, Logger: slog.New(slog.DiscardHandler)}

func TestHeldMirrorAffectsOnlyViews(t *testing.T) {
	ctx := t.Context()
	m := must(model.Parse(filepath.Join(t.TempDir(), "readside.yaml"), []byte(mirrored)))
	a := open(t, m, &app.Options{Feed: impatient})
	held := must(embedded.OpenMirror(must(m.Mirror.Resolve()), a, nil))
	defer held.Close()

	is(t, readside.Put(ctx, a, &Idea{}), nil)
	_, err := a.Views(ctx)
	is(t, err, embedded.ErrLocked)
	is(t, a.CatchUp(ctx), embedded.ErrLocked)
	is(t, a.CatchUp(ctx, "other"), readside.ErrInvalid)

	is(t, held.Close(), nil)
	is(t, a.CatchUp(ctx), nil)
	is(t, a.Close(), nil)
	_, err = a.Views(ctx)
	is(t, err, readside.ErrClosed)
}

func TestFailedProjectionHoldsUpNoOther(t *testing.T) {
	m := must(model.Parse(filepath.Join(t.TempDir(), "readside.yaml"), []byte(mirrored+"neo4j: ${READSIDE_NEVER_SET}")))
	a := open(t, m, &app.Options{Feed: impatient})
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	if err := a.CatchUp(ctx); err == nil || !strings.HasPrefix(err.Error(), "neo4j: ") {
		t.Errorf("got %v", err)
	}
	if status := must(must(a.Projection(ctx, app.Mirror)).Status(ctx, 1)); !status.Built {
		t.Error("the mirror was not built")
	}
	stopped := make(chan error, 1)
	go func() { stopped <- a.Follow(ctx) }()
	is(t, readside.Put(ctx, a, &Idea{}), nil)
	is(t, a.Wait(ctx, app.Mirror), nil)
	stop()
	if err := <-stopped; err == nil || !strings.Contains(err.Error(), "READSIDE_NEVER_SET") {
		t.Errorf("Follow returned %v, want the failed projection's error", err)
	}
}

func TestLazyStoreIsOpenedOnceItIsUp(t *testing.T) {
	ctx, proxy := t.Context(), testproxy.New(t, testenv.CouchDatabase(t))
	proxy.SetDown(true)
	a := open(t, &model.Model{Store: model.At(proxy.URL)}, &app.Options{Lazy: true})
	is(t, readside.Put(ctx, a, &Idea{}), readside.ErrUnavailable)
	proxy.SetDown(false)
	is(t, readside.Put(ctx, a, &Idea{readside.Meta{ID: "roof"}, 3}), nil)
	if idea := must(readside.Get[Idea](ctx, a, "roof")); idea.Votes != 3 {
		t.Errorf("got %v", idea)
	}
}

func TestMirrorFollowsPastADocumentThatANewViewRefuses(t *testing.T) {
	ctx := t.Context()
	m := &model.Model{Store: model.At(t.TempDir()), Mirror: model.At(t.TempDir())}
	a := open(t, m, nil)
	const twenty = "[0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19]"
	is(t, readside.Put(ctx, a, &readside.Doc{JSON: fmt.Appendf(nil, `{"_id":"wide","a":%s,"b":%[1]s,"c":%[1]s,"d":%[1]s}`, twenty)}), nil)
	is(t, a.CatchUp(ctx), nil)
	is(t, readside.Delete(ctx, a, "wide"), nil)
	is(t, a.Close(), nil)

	m.Views = []views.View{{Name: "cube", Key: views.Fields("a", "b", "c", "d")}}
	a = open(t, m, &app.Options{Feed: impatient})
	is(t, a.CatchUp(ctx), nil)
	is(t, views.Deploy(ctx, must(a.Views(ctx)), m.Declarations()...), nil)
}
