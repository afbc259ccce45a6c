package sketch_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"os"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/exampledb"
	"github.com/readside/readside/sketch"
)

// One scan characterises a field, in memory that does not grow with the store.
func Example() {
	db := exampledb.Open(
		`{"_id": "1", "food": "Curry"}`, `{"_id": "2", "food": "Pizza"}`, `{"_id": "3", "food": "Curry"}`,
		`{"_id": "4", "food": "Thai"}`, `{"_id": "5", "food": "Curry"}`, `{"_id": "6", "food": "Pizza"}`,
	)
	defer db.Close()
	type Restaurant struct {
		Food string `json:"food"`
	}

	seen, _ := sketch.NewBloom(1_000_000, 0.01) // only settings out of range are errors
	distinct, _ := sketch.NewDistinct(0.02)
	counts, _ := sketch.NewCounts(0.001, 0.01, 2)
	for r, err := range readside.List[Restaurant](context.Background(), db, readside.Selector{}) {
		if err != nil {
			log.Panic(err)
		}
		seen.Add(r.Food)
		distinct.Add(r.Food)
		counts.Add(r.Food, 1)
	}
	fmt.Println(counts.Total(), "values,", distinct.Count(), "different")
	fmt.Println("most frequent:", counts.Top())
	fmt.Println("any sushi:", seen.MayContain("Sushi"))
	// Output:
	// 6 values, 3 different
	// most frequent: [{Curry 3} {Pizza 2}]
	// any sushi: false
}

func ExampleHyperplanes() {
	planes, _ := sketch.NewHyperplanes(3, 0.05, 0.01)
	a, _ := planes.Sign([]float32{1, 2, 0})
	b, _ := planes.Sign([]float32{2, 1, 0})
	angle, err := a.Angle(b)
	fmt.Printf("cosine similarity %.1f %v\n", math.Cos(angle), err)
	// Output: cosine similarity 0.8 <nil>
}

// Each worker counts on its own, and adds its counts to a sketch made by Create.
func ExampleMerge() {
	shared, err := sketch.Open(os.Getenv("READSIDE_REDIS"), nil)
	if err != nil {
		log.Panic(err)
	}
	defer shared.Close()

	hits, _ := sketch.NewCounts(0.001, 0.01, 10)
	hits.Add("/ideas/solar", 1)
	fmt.Println(sketch.Merge(context.Background(), shared, "hits", hits))
}
