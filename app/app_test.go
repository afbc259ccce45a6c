package app_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/readside/readside"
	"github.com/readside/readside/app"
	"github.com/readside/readside/internal/testenv"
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
