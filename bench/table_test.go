package bench

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/readside/readside/cache/table"
	"github.com/readside/readside/internal/redistest"
)

type coordinates struct {
	Lat float64 `json:"lat"`
	Lon float64 `json:"lon"`
}

const postcodeBatch = 1000

// postcodes returns different keys of six or seven characters, with coordinates
// in Britain to six decimal places.
func postcodes() []table.Row[coordinates] {
	random := rand.New(rand.NewPCG(1, 2))
	rows := make([]table.Row[coordinates], size(1_700_000, 5000))
	for i := range rows {
		unit, district := i%600, i/600
		rows[i].Key = fmt.Sprintf("%c%c%d%d%c%c", 'A'+district%120/10, 'A'+district%10, 1+district/120, unit%10, 'A'+unit/10%20, 'A'+unit/200)
		rows[i].Value = coordinates{float64(50e6+random.IntN(8e6)) / 1e6, float64(random.IntN(8e6)-6e6) / 1e6}
	}
	return rows
}

// postcodeSides holds the same rows in two private servers: as a hash each, and as a table.
type postcodeSides struct {
	b            *testing.B
	rows         []table.Row[coordinates]
	bare, packed *redis.Client
	table        *table.Table[coordinates]
}

func newPostcodeSides(b *testing.B) postcodeSides {
	server := redistest.Start(b)
	t, err := table.Open[coordinates](server.URL, "postcodes", nil)
	check(b, err)
	b.Cleanup(func() { _ = t.Close() })
	return postcodeSides{b, postcodes(), redistest.Start(b).Client, server.Client, t}
}

func (p postcodeSides) loadHashes() float64 {
	ctx := p.b.Context()
	check(p.b, p.bare.FlushAll(ctx).Err())
	return rate(len(p.rows), func() {
		for batch := range slices.Chunk(p.rows, postcodeBatch) {
			pipe := p.bare.Pipeline()
			for _, row := range batch {
				pipe.HSet(ctx, "pc:"+row.Key, "lat", row.Value.Lat, "lon", row.Value.Lon)
			}
			_, err := pipe.Exec(ctx)
			check(p.b, err)
		}
	})
}

func (p postcodeSides) loadTable() float64 {
	check(p.b, p.packed.FlushAll(p.b.Context()).Err())
	return rate(len(p.rows), func() {
		report, err := p.table.Load(p.b.Context(), func(yield func(table.Row[coordinates], error) bool) {
			for _, row := range p.rows {
				if !yield(row, nil) {
					return
				}
			}
		}, nil)
		if check(p.b, err); report.Rows != len(p.rows) {
			p.b.Fatalf("loaded %d rows of %d", report.Rows, len(p.rows))
		}
	})
}

func (p postcodeSides) usedMB(client *redis.Client) float64 {
	_, rest, _ := strings.Cut(client.Info(p.b.Context(), "memory").Val(), "used_memory:")
	digits, _, _ := strings.Cut(rest, "\r")
	used, err := strconv.ParseFloat(digits, 64)
	check(p.b, err)
	return used / 1e6
}

func BenchmarkTableLoad(b *testing.B) {
	p := newPostcodeSides(b)
	empty := p.usedMB(p.bare)
	compare(b, 3, p.loadHashes, p.loadTable)
	bare, packed := p.usedMB(p.bare)-empty, p.usedMB(p.packed)-empty
	b.ReportMetric(bare, "baseline-MB")
	b.ReportMetric(packed, "readside-MB")
	b.ReportMetric(packed/bare, "memory-ratio")
}

// BenchmarkTableRead reads random keys into structs, and reports keys a second.
func BenchmarkTableRead(b *testing.B) {
	p, ctx := newPostcodeSides(b), b.Context()
	p.loadHashes()
	p.loadTable()
	fromHashes := func(keys []string) (last coordinates, err error) {
		pipe, replies := p.bare.Pipeline(), make([]*redis.SliceCmd, len(keys))
		for i, key := range keys {
			replies[i] = pipe.HMGet(ctx, "pc:"+key, "lat", "lon")
		}
		if _, err := pipe.Exec(ctx); err != nil {
			return last, err
		}
		for _, reply := range replies {
			last.Lat, _ = strconv.ParseFloat(reply.Val()[0].(string), 64)
			last.Lon, _ = strconv.ParseFloat(reply.Val()[1].(string), 64)
		}
		return last, nil
	}
	fromTable := func(keys []string) (coordinates, error) {
		found, missing, err := p.table.GetMany(ctx, keys)
		if err != nil || len(missing) > 0 {
			return coordinates{}, fmt.Errorf("missing %q: %w", missing, err)
		}
		return found[len(found)-1].Value, nil
	}
	for _, c := range []struct{ callers, keys int }{{1, postcodeBatch}, {1, 1}, {32, 1}} {
		b.Run(fmt.Sprintf("callers=%d/keys=%d", c.callers, c.keys), func(b *testing.B) {
			reading := func(read func([]string) (coordinates, error)) side {
				calls := callers(b, c.callers, func() error {
					var last table.Row[coordinates]
					keys := make([]string, c.keys)
					for i := range keys {
						last = p.rows[rand.IntN(len(p.rows))]
						keys[i] = last.Key
					}
					got, err := read(keys)
					if err == nil && got != last.Value {
						err = fmt.Errorf("%s is at %v, want %v", last.Key, got, last.Value)
					}
					return err
				})
				return func() float64 { return calls() * float64(c.keys) }
			}
			compare(b, 3, reading(fromHashes), reading(fromTable))
		})
	}
}
