package atomic

import (
	"errors"
	"reflect"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

func TestAChangedDriverIsNoticed(t *testing.T) {
	_, moved := settingOf[bson.Registry](&struct{ Registry bson.Registry }{})
	_, doubled := settingOf[bson.Registry](&struct{ A, B *bson.Registry }{})
	if !errors.Is(moved, errors.ErrUnsupported) || !errors.Is(doubled, errors.ErrUnsupported) {
		t.Errorf("got errors %v and %v, want ErrUnsupported", moved, doubled)
	}
	// The codec passes on all but ZeroMaps and ZeroStructs, which a new value does not need.
	if n := reflect.TypeFor[options.BSONOptions]().NumField(); n != 17 {
		t.Errorf("the driver has %d BSON options, and the codec knows 17", n)
	}
}
