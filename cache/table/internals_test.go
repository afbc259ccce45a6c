package table

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/redistest"
)

func TestPackingKeepsEveryByte(t *testing.T) {
	texts := []string{
		`null`, `0`, `-0`, `-0.000`, `0.00012`, `1e400`, `-1.5E-7`, `99999999999999999`, `999999999999999999`,
		`123456789012345678901234567890`, `""`, `"a\\"`, `["\":",":"]`, `{"a\"":{"1":[1,2.50,true,"é\u0001"]},"":{}}`,
	}
	random := rand.New(rand.NewPCG(1, 1))
	for i := range 5000 { // enough shapes to overflow the list
		number := random.NormFloat64() * math.Pow10(random.IntN(24)-12)
		texts = append(texts, fmt.Sprintf(`{"member number %d":%s}`, i, strconv.FormatFloat(number, 'f', random.IntN(20)-1, 64)))
	}
	var p packer
	for _, text := range texts {
		packed := string(p.pack(nil, []byte(text)))
		if got, err := unpack(nil, packed, p.shapes); err != nil || string(got) != text {
			t.Fatalf("%s came back as %s, %v", text, got, err)
		}
		if got, err := unpack(nil, packed[:len(packed)-1], p.shapes); err == nil && packed[0] != 0 {
			t.Fatalf("%s, cut short, came back as %s", text, got)
		}
	}
	if p.size > maxShapeBytes || len(p.shapes) >= 5000 {
		t.Errorf("%d shapes take %d bytes", len(p.shapes), p.size)
	}
}

func TestTheFormatIsFixed(t *testing.T) {
	got := fmt.Sprintf("%x %x", hashKey("sw1a1aa"), new(packer).pack(nil, []byte(`{"lat":51.501,"town":"London"}`)))
	if want := "ffa2d45bc0914c9d 01c696c901064c6f6e646f6e"; got != want {
		t.Errorf("got %s, want %s: a change needs a new format number", got, want)
	}
}

func TestSpoolKeepsRowsOnDisk(t *testing.T) {
	const rows = 20_000
	var s spool
	defer s.close()
	padding := strings.Repeat("x", 1000)
	for i := range rows {
		if err := s.add(strconv.Itoa(i+1), []byte(strconv.Itoa(i+1)+padding)); err != nil {
			t.Fatal(err)
		}
	}
	for _, part := range &s.parts {
		if len(part.tail) >= chunkSize {
			t.Fatalf("a part holds %d bytes in memory", len(part.tail))
		}
	}
	var last entry
	count := 0
	for e, err := range s.sorted() {
		if key := strconv.Itoa(e.row); err != nil || e.hash <= last.hash || string(e.key) != key || string(e.value) != key+padding {
			t.Fatalf("row %d has the key %s: %v", e.row, e.key, err)
		}
		last, count = *e, count+1
	}
	if count != rows || s.size == 0 {
		t.Errorf("%d rows, %d bytes on disk", count, s.size)
	}
}

// TestLoadsThatStop takes a load through its steps, and lets another run after each.
func TestLoadsThatStop(t *testing.T) {
	ctx, server := t.Context(), redistest.Start(t)
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	table, err := Open[json.Number](server.URL, "t", nil)
	must(err)
	defer table.Close()
	load := func(value json.Number) {
		_, err := table.Load(ctx, func(yield func(Row[json.Number], error) bool) { yield(Row[json.Number]{"a", value}, nil) }, nil)
		must(err)
	}
	expect := func(want json.Number) {
		t.Helper()
		if got, err := table.Get(ctx, "a"); got != want || err != nil {
			t.Fatalf("got %s, %v, want %s", got, err, want)
		}
	}
	var rows spool
	must(rows.add("a", []byte("\x002")))
	v := &version{id: "stopped", Format: format, Buckets: 50}
	steps := []func() error{
		func() error { return table.claim(ctx, v) },
		func() error { _, err := table.writeBuckets(ctx, v, &rows); return err },
		func() error { return table.keep(ctx, v) },
		func() error { return table.publish(ctx, v) },
	}
	for done := 1; done <= len(steps); done++ {
		load("1")
		for _, step := range steps[:done] {
			must(step())
		}
		if done < len(steps) {
			expect("1")
		} else {
			expect("2")
		}
		load("3")
		if keys := server.Client.Keys(ctx, "*").Val(); len(keys) != 2 || server.Client.HLen(ctx, table.head).Val() != 2 {
			t.Fatalf("after step %d, Redis holds %q", done, keys)
		}

		// The first load was only slow. It must fail, and what it writes must expire.
		var err error
		for i := done; i < len(steps) && err == nil; i++ {
			err = steps[i]()
		}
		if done < len(steps) && !errors.Is(err, readside.ErrConflict) {
			t.Fatalf("resumed after step %d: %v", done, err)
		}
		expect("3")
		for _, key := range server.Client.Keys(ctx, "*:stopped:*").Val() {
			if server.Client.TTL(ctx, key).Val() <= 0 {
				t.Fatalf("%s is there for good", key)
			}
		}
		table.abandon(ctx, v)
	}

	must(errors.Join(steps[0](), steps[1](), server.Client.Del(ctx, table.bucketKey(v, 7)).Err()))
	if err := steps[2](); !errors.Is(err, ErrEvicted) {
		t.Errorf("a bucket was evicted before the switch: %v", err)
	}
}
