package embedded_test

import (
	"context"
	"fmt"

	"github.com/readside/readside"
	"github.com/readside/readside/embedded"
	"github.com/readside/readside/internal/example"
)

func ExampleOpen() {
	dir, remove := example.Folder()
	defer remove()

	db, err := embedded.Open(dir, nil)
	example.Check(err)
	defer db.Close()

	note := readside.Doc{JSON: []byte(`{"_id": "hello", "text": "No server needed."}`)}
	fmt.Println(readside.Create(context.Background(), db, &note), note.ID)
	// Output: <nil> hello
}
