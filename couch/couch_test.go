package couch_test

import (
	"testing"

	"go.uber.org/goleak"

	"github.com/readside/readside"
	"github.com/readside/readside/couch"
	"github.com/readside/readside/internal/storetest"
	"github.com/readside/readside/internal/testenv"
	"github.com/readside/readside/views"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func open(t testing.TB, url string, options *couch.Options) *couch.DB {
	t.Helper()
	db, err := couch.Open(t.Context(), url, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	return db
}

func TestConformance(t *testing.T) {
	storetest.Run(t, func(t *testing.T, rules readside.Rules) views.Store {
		return open(t, testenv.CouchDatabase(t), &couch.Options{TypeField: rules.TypeField, Validate: rules.Validate})
	})
}
