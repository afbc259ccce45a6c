package embedded_test

import (
	"testing"

	"go.uber.org/goleak"

	"github.com/readside/readside"
	"github.com/readside/readside/embedded"
	"github.com/readside/readside/internal/storetest"
	"github.com/readside/readside/views"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func open(t *testing.T, dir string, opts *embedded.Options) *embedded.DB {
	t.Helper()
	db, err := embedded.Open(dir, opts)
	check(t, err)
	t.Cleanup(func() { check(t, db.Close()) })
	return db
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestConformance(t *testing.T) {
	storetest.Run(t, func(t *testing.T, rules readside.Rules) views.Store {
		return open(t, t.TempDir(), &embedded.Options{TypeField: rules.TypeField, Validate: rules.Validate})
	})
}

func TestKeptIndexEqualsBuiltIndex(t *testing.T) {
	for seed := range uint64(10) {
		storetest.Compare(t, seed, open(t, t.TempDir(), nil), open(t, t.TempDir(), nil))
	}
}
