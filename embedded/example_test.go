package embedded_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/readside/readside"
	"github.com/readside/readside/embedded"
)

func ExampleOpen() {
	dir, _ := os.MkdirTemp("", "example")
	defer func() { _ = os.RemoveAll(dir) }()

	db, err := embedded.Open(dir, nil)
	if err != nil {
		log.Panic(err)
	}
	defer db.Close()

	note := readside.Doc{JSON: []byte(`{"_id": "hello", "text": "No server needed."}`)}
	fmt.Println(readside.Create(context.Background(), db, &note), note.ID)
	// Output: <nil> hello
}
