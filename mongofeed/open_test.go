package mongofeed_test

import (
	"context"
	"net"
	"net/url"
	"strings"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/readside/readside"
	"github.com/readside/readside/mongofeed"
)

func TestOpen(t *testing.T) {
	f := setUp(t)
	f.insert("c", bson.M{})
	address, err := url.Parse(f.address)
	check(t, err)
	address.Path = "/" + f.raw.Name()
	db, err := mongofeed.Open(t.Context(), address.String(), nil)
	check(t, err)
	r := f.follow(db).catchUp(10, 1)

	canceled, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = readside.Changes(canceled, db, readside.ChangesQuery{})
	wantError(t, err, context.Canceled)
	check(t, db.Close())
	check(t, db.Close())
	r.wantError(readside.ErrClosed)

	// A port that is ours, and where no MongoDB answers.
	silent, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	check(t, err)
	defer silent.Close()
	host := silent.Addr().String()
	address.User = url.UserPassword("nobody", "s3cret")
	for bad, want := range map[string]error{
		address.String(): readside.ErrDenied,
		"mongodb://u:s3cret@" + host + "/db?serverSelectionTimeoutMS=100": readside.ErrUnavailable,
		"mongodb://u:s3cret@" + host:                                      readside.ErrInvalid,
		"mongodb://u:s3cret@" + host + "/admin":                           readside.ErrInvalid,
		"mongodb://u:%s3cret@" + host + "/db":                             readside.ErrInvalid,
		"mongodb://u:x@s3cret@" + host + "/db":                            readside.ErrInvalid,
		"mongodb://u:x/s3cret@" + host + "/db":                            readside.ErrInvalid,
		"mongodb://u:s3cret/db":                                           readside.ErrInvalid,
		"mongodb+srv://u:s3cret@" + host + "/db":                          readside.ErrInvalid,
		"http://u:s3cret@" + host + "/db":                                 readside.ErrInvalid,
	} {
		_, err := mongofeed.Open(t.Context(), bad, nil)
		if wantError(t, err, want); strings.Contains(err.Error(), "s3") {
			t.Errorf("the password is in %q", err)
		}
	}
}
