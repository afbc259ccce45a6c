// Package storetest is the conformance suite that every store passes.
package storetest

import (
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/rawjson"
	"github.com/readside/readside/views"
)

// Open returns a new, empty store with the given rules, and closes it when the
// test ends.
type Open func(t *testing.T, rules readside.Rules) views.Store

// Run runs the suite.
func Run(t *testing.T, open Open) {
	for name, test := range map[string]func(fixture){
		"create and get":     testCreateAndGet,
		"put":                testPut,
		"put many":           testPutMany,
		"awkward ids":        testAwkwardIDs,
		"refused documents":  testRefusedDocuments,
		"delete":             testDelete,
		"list":               testList,
		"changes":            testChanges,
		"update":             testUpdate,
		"concurrent updates": testConcurrentUpdates,
		"concurrent creates": testConcurrentCreates,
		"key order":          testKeyOrder,
		"view meanings":      testViewMeanings,
		"queries":            testQueries,
		"large integers":     testLargeIntegers,
		"paging":             testPaging,
		"long results":       testLongResults,
		"totals":             testTotals,
		"deploy":             testDeploy,
		"references":         testReferences,
		"derived":            testDerived,
		"stored scores":      testStoredScores,
		"tallies":            testTallies,
		"cancelling sums":    testCancellingSums,
		"row limit":          testRowLimit,
		"random ladders":     testRandomLadders,
	} {
		t.Run(name, func(t *testing.T) { test(fixture{t, open(t, readside.Rules{})}) })
	}
	t.Run("rules", func(t *testing.T) { testRules(t, open) })
}

// A fixture is a test and its store.
type fixture struct {
	*testing.T
	db views.Store
}

func (f fixture) ok(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f fixture) fails(err, want error) {
	f.Helper()
	if !errors.Is(err, want) {
		f.Errorf("got error %v, want %v", err, want)
	}
}

func (f fixture) equal(got, want any) {
	f.Helper()
	if !reflect.DeepEqual(got, want) {
		f.Errorf("\n got %+v\nwant %+v", got, want)
	}
}

// sameJSON compares v's encoding with want, apart from revisions.
func (f fixture) sameJSON(v any, want string) {
	f.Helper()
	got, err := json.Marshal(v)
	f.ok(err)
	if got = revisions.ReplaceAll(got, nil); !rawjson.Equal(got, []byte(want)) {
		f.Errorf("\n got %s\nwant %s", got, want)
	}
}

var revisions = regexp.MustCompile(`,"_rev":"[^"]*"`)

func raw(text string) *readside.Doc { return &readside.Doc{JSON: []byte(text)} }

// load creates documents from their JSON.
func (f fixture) load(texts ...string) {
	f.Helper()
	docs := make([]readside.Doc, len(texts))
	for i, text := range texts {
		docs[i] = *raw(text)
	}
	f.ok(readside.PutMany(f.Context(), f.db, docs))
}

// replace creates or overwrites a document.
func (f fixture) replace(id, body string) {
	f.Helper()
	doc := readside.Doc{ID: id, JSON: []byte(body)}
	if old, err := readside.Get[readside.Doc](f.Context(), f.db, id); err == nil {
		doc.Rev = old.Rev
	}
	f.ok(readside.Put(f.Context(), f.db, &doc))
}

func (f fixture) get(id string) readside.Doc {
	f.Helper()
	doc, err := readside.Get[readside.Doc](f.Context(), f.db, id)
	f.ok(err)
	return doc
}

func (f fixture) deploy(declarations ...views.Declaration) {
	f.Helper()
	f.ok(views.Deploy(f.Context(), f.db, declarations...))
}

func collect[T any](f fixture, seq iter.Seq2[T, error]) []T {
	f.Helper()
	var all []T
	for v, err := range seq {
		f.ok(err)
		all = append(all, v)
	}
	return all
}

func firstError[T any](seq iter.Seq2[T, error]) error {
	for _, err := range seq {
		return err
	}
	return nil
}

// rows returns a query's rows as "key:id" or "key:id:values", between spaces.
func (f fixture) rows(v views.View, q views.Query) string {
	f.Helper()
	return rowsText(collect(f, views.Rows(f.Context(), f.db, v, q)))
}

func rowsText(rows []views.Row) string {
	texts := make([]string, len(rows))
	for i, row := range rows {
		if texts[i] = keyText(row.Key) + ":" + row.ID; row.Values != nil {
			texts[i] += ":" + string(row.Values)
		}
	}
	return strings.Join(texts, " ")
}

// keyText quotes text with ', so that expectations tell 1 from '1'.
func keyText(key views.Key) string {
	parts := make([]string, len(key))
	for i, part := range key {
		if parts[i] = fmt.Sprint(part); reflect.TypeOf(part) == reflect.TypeFor[string]() {
			parts[i] = "'" + parts[i] + "'"
		}
	}
	return strings.Join(parts, ",")
}

// groups returns a query's totals as "key=count/sum", between spaces.
func (f fixture) groups(v views.View, level int, q views.Query) string {
	f.Helper()
	return totalsText(collect(f, views.Groups(f.Context(), f.db, v, level, q)))
}

func totalsText(totals []views.Total) string {
	texts := make([]string, len(totals))
	for i, t := range totals {
		texts[i] = fmt.Sprintf("%s=%d/%.10g", keyText(t.Key), t.Count, t.Sum)
	}
	return strings.Join(texts, " ")
}

func ids(docs []readside.Doc) []string {
	var list []string
	for _, doc := range docs {
		list = append(list, doc.ID)
	}
	return list
}
