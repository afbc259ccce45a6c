package cli_test

import (
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/readside/readside/atomic"
	"github.com/readside/readside/mongofeed"
)

func TestDrain(t *testing.T) {
	t.Parallel()
	ctx, address := t.Context(), mongoDatabase(t)
	db, err := mongofeed.Open(ctx, address, nil)
	check(t, err)
	defer db.Close()
	_, err = db.Database().Collection("users").InsertMany(ctx, []bson.M{
		{"_id": 1, "state": "old", "fax": "1"}, {"_id": "1", "state": "old", "note": ""},
		{"_id": 2, "seen": bson.DateTime(0)}, {"_id": 3, "n": 0},
	})
	check(t, err)

	users, err := atomic.New[bson.M](db.Database().Collection("users"), nil)
	check(t, err)
	check(t, users.Once("op").Update(ctx, atomic.ID(3), atomic.Set("n", 0))) // its receipt is not exported

	p := newProject(t, "", address)
	const old = `drain users --where {"state":"old"} `
	p.expect(2, old, "choose one action")
	p.expect(2, old+"--delete --unset fax", "choose one action")
	p.expect(2, "drain users --delete --yes", "either --where JSON or --all")
	p.expect(2, `drain users --where {"$and":[{}]} --delete --yes`, "every document.*--all")
	p.expect(2, `drain users --where {"n":0}{ --delete --yes`, "one JSON object")
	p.expect(2, `drain users --where {"n":{"$nonsense":1}} --delete --yes`, "unknown operator")
	p.expect(2, old+`--set {"$unset":{"n":1}} --yes`, `starts with "\$"`)
	p.expect(2, "drain users --all --unset fax --yes", "no update can make a document stop matching")
	p.expect(2, old+"--delete --store folder", "needs a MongoDB store")
	p.expect(2, old+"--delete", `^readside: Delete 2 documents in \w+\.users\? Add --yes`)
	p.expect(0, old+"--delete --dry-run --yes", `^{"matched":2,"changed":0,"passes":1}\n$`)
	p.expect(0, "drain usres --all --delete", `^{"matched":0,.*no collection "usres"`)

	p.expect(1, old+"--unset fax --yes", `^{"matched":2,"changed":1,.*document "1": no progress.*stop matching --where`)
	p.expect(0, old+`--set {"state":"$new"} --yes --rate 100`, `^{"matched":2,"changed":2,"passes":2}\nFound 2 documents`)
	p.expect(0, "drain users --all --drop-empty --yes", `^{"matched":1,"changed":1,"passes":2}`)
	p.expect(0, `drain users --where {"seen":{"$lt":{"$date":"2020-01-01T00:00:00Z"}}} --delete --yes`, `^{"matched":1,"changed":1,`)
	p.expect(0, "export", `^({[^\n]*("_type":"users","state":"\$new"|"n":0)}\n){3}$`)
}

// oldUsers returns a store's address and its collection of n users to drain.
func oldUsers(t *testing.T, n int) (string, *mongo.Collection) {
	address := mongoDatabase(t)
	db, err := mongofeed.Open(t.Context(), address, nil)
	check(t, err)
	t.Cleanup(func() { check(t, db.Close()) })
	docs := make([]bson.M, n)
	for i := range docs {
		docs[i] = bson.M{"_id": i, "state": "old"}
	}
	users := db.Database().Collection("users")
	_, err = users.InsertMany(t.Context(), docs)
	check(t, err)
	return address, users
}

func TestDrainAsksAtATerminal(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("testscript's terminal is reliable only on Linux")
	}
	t.Parallel()
	address, _ := oldUsers(t, 3)
	p := newProject(t, "", address)
	p.write("ask.txtar", `
env READSIDE_STORE=`+address+`
ttyin -stdin no
! exec readside drain users --all --delete
stderr 'Delete 3 documents in \w+\.users\? \[y/N\]'
stderr 'not confirmed'
ttyin -stdin nothing
! exec readside drain users --all --delete
stderr 'not confirmed'
ttyin -stdin yes
exec readside drain users --all --delete --json
stdout '"matched":3,"changed":3'
-- no --
n
-- nothing --

-- yes --
Y
`)
	testscript.Run(t, testscript.Params{Files: []string{filepath.Join(p.dir, "ask.txtar")}})
}

func TestAnInterruptedDrainResumes(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a process cannot be sent an interrupt")
	}
	t.Parallel()
	address, users := oldUsers(t, 200)
	left := func() int64 {
		n, err := users.CountDocuments(t.Context(), bson.M{})
		check(t, err)
		return n
	}
	p := newProject(t, "", address)
	const drain = "drain users --all --delete --yes "
	var stderr strings.Builder
	cmd := p.command(strings.Fields(drain + "--rate 2")...)
	cmd.Stderr = &stderr
	check(t, cmd.Start())
	equal(t, eventually(func() bool { return left() <= 198 }), true) // so the first is counted
	check(t, cmd.Process.Signal(os.Interrupt))
	equal(t, cmd.Wait() != nil, true)
	point := regexp.MustCompile(`--resume \S+`).FindString(stderr.String())
	if point == "" {
		t.Fatalf("no resume point in: %s", &stderr)
	}

	p.expect(2, drain+"--resume nonsense", "resume point")
	// The counts go on. A write that the interrupt cut off is not confirmed, and is found twice at most.
	p.expect(0, drain+point, `^{"matched":20[01],"changed":(199|200),"passes":2}`)
	equal(t, left(), 0)
}
