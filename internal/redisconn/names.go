package redisconn

import (
	"fmt"
	"regexp"

	"github.com/readside/readside"
)

var validName = regexp.MustCompile(`^[\w.-]{1,100}$`)

// CheckName refuses a name that cannot be part of a key: a colon could reach into
// another name's keys, and braces would choose the Cluster slot.
func CheckName(what, name string) error {
	if !validName.MatchString(name) {
		return fmt.Errorf("%w %s %q: use 1 to 100 letters, digits, -, _ and dots", readside.ErrInvalid, what, name)
	}
	return nil
}
