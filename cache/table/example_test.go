package table_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/readside/readside/cache/table"
)

func Example() {
	type Place struct {
		Latitude  float64 `json:"latitude"`
		Longitude float64 `json:"longitude"`
	}
	ctx := context.Background()
	postcodes, err := table.Open[Place](os.Getenv("READSIDE_REDIS"), "postcodes", nil)
	if err != nil {
		log.Panic(err)
	}
	defer postcodes.Close()

	file, err := os.Open("postcodes.csv")
	if err != nil {
		log.Panic(err)
	}
	defer file.Close()
	if _, err := postcodes.Load(ctx, table.Read[Place](ctx, file.Name(), file, "postcode", nil), nil); err != nil {
		log.Panic(err)
	}

	found, missing, err := postcodes.GetMany(ctx, []string{"sw1a 1aa", "ZZ9 9ZZ"})
	fmt.Println(found, missing, err)
}
