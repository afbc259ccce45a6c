package couch

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/rawjson"
)

// exactNumbers returns body in a spelling whose numbers CouchDB keeps as they
// are. It keeps integers of any size, and turns every other number into a float64.
func exactNumbers(body []byte) ([]byte, error) {
	var respelled []byte
	var err error
	copied := 0
	rawjson.Scan(body, func(number []byte) {
		fraction, exponent := bytes.IndexByte(number, '.') >= 0, bytes.IndexAny(number, "eE")
		if exponent < 0 && (!fraction || len(number) <= 16) { // any 15 digits fit
			return
		}
		if err == nil && !fitsFloat(string(number)) {
			err = fmt.Errorf("the number %.40s %w: CouchDB would round it; store it as text", number, readside.ErrInexact)
		}
		// Without a fraction, CouchDB multiplies out a long or tiny number, inexactly.
		if !fraction {
			at := cap(body) - cap(number) + exponent
			respelled, copied = append(append(respelled, body[copied:at]...), ".0"...), at
		}
	})
	if respelled == nil {
		return body, err
	}
	return append(respelled, body[copied:]...), err
}

// fitsFloat reports whether a number's digits are those of its float64: the
// shortest that tell it apart, or the correctly rounded ones.
func fitsFloat(number string) bool {
	f, err := strconv.ParseFloat(number, 64)
	digits := significant(number)
	return err == nil && (digits == significant(strconv.FormatFloat(f, 'e', -1, 64)) ||
		digits == significant(strconv.FormatFloat(f, 'e', len(digits)-1, 64)))
}

// significant returns a number's digits without the zeros at either end.
func significant(number string) string {
	if exponent := strings.IndexAny(number, "eE"); exponent >= 0 {
		number = number[:exponent]
	}
	return strings.Trim(strings.Replace(number, ".", "", 1), "-0")
}
