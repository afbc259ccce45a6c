package cli_test

import (
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"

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
