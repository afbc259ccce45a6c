package table_test

import (
	"context"
	"fmt"
	"strings"

	"github.com/readside/readside/cache/table"
	"github.com/readside/readside/internal/example"
)

func Example() {
	type Place struct {
		Latitude  float64 `json:"latitude"`
		Longitude float64 `json:"longitude"`
	}
	ctx := context.Background()
	postcodes, err := table.Open[Place](address, "postcodes", &table.Options{Namespace: example.Name()})
	example.Check(err)
	defer drop(postcodes)

	file := strings.NewReader("postcode,latitude,longitude\nSW1A 1AA,51.501,-0.142\nEH1 2NG,55.949,-3.195\n")
	_, err = postcodes.Load(ctx, table.Read[Place](ctx, "postcodes.csv", file, "postcode", nil), nil)
	example.Check(err)

	found, missing, err := postcodes.GetMany(ctx, []string{"sw1a1aa", "ZZ9 9ZZ"})
	fmt.Println(found, missing, err)
	// Output: [{sw1a1aa {51.501 -0.142}}] [ZZ9 9ZZ] <nil>
}
