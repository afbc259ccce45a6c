// Command readside loads documents, and queries the views, ladders and graph that
// a model file declares. Run "readside demo" for a tour.
package main

import (
	"os"

	"github.com/readside/readside/internal/cli"
)

func main() { os.Exit(cli.Main()) }
