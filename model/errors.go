package model

import (
	"errors"
	"fmt"
	"strings"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/redact"
)

// ErrUndeclared means that a model has no declaration with some name.
var ErrUndeclared = errors.New("not in the model")

// An Error is a fault in a model file. It is a [readside.ErrInvalid], and never
// shows a password.
type Error struct {
	File string
	Line int // from 1, or 0 if the fault is the whole file's
	Err  error
}

func (e *Error) Error() string {
	cause := redact.Message(fmt.Sprint(e.Err)) // it may quote an address that is in the wrong field
	if e.Line == 0 {
		return fmt.Sprintf("%s: %s", e.File, cause)
	}
	return fmt.Sprintf("%s:%d: %s", e.File, e.Line, cause)
}

// Unwrap returns the cause, and [readside.ErrInvalid].
func (e *Error) Unwrap() []error { return []error{e.Err, readside.ErrInvalid} }

// find returns the declaration in list that has the given name.
func find[T any](kind, name string, list []T, nameOf func(T) string) (T, error) {
	known := make([]string, len(list))
	for i, declaration := range list {
		if known[i] = nameOf(declaration); known[i] == name {
			return declaration, nil
		}
	}
	advice := "it declares no " + plural(kind)
	if len(known) > 0 {
		advice = choices(name, kind, known)
	}
	return *new(T), fmt.Errorf("%s %q is %w; %s", kind, redact.Address(name), ErrUndeclared, advice)
}

func plural(kind string) string {
	if strings.HasSuffix(kind, "x") {
		return kind + "es"
	}
	return kind + "s"
}

// choices lists the known names, after the one that wrong may be a slip for.
func choices(wrong, kind string, known []string) string {
	list := fmt.Sprintf("the %s are %s", plural(kind), strings.Join(known, ", "))
	if near := nearest(wrong, known); near != "" {
		return fmt.Sprintf("did you mean %q? (%s)", near, list)
	}
	return list
}

// nearest returns the known name that is fewest slips from wrong, or "" if even
// that one is too far to be what was meant.
func nearest(wrong string, known []string) string {
	const longest = 64 // comparing takes the product of the lengths
	best, fewest := "", max(1, len(wrong)/3)+1
	for _, name := range known {
		if len(wrong) > longest || len(name) > longest {
			continue
		}
		if n := slips(strings.ToLower(wrong), strings.ToLower(name)); n < fewest {
			best, fewest = name, n
		}
	}
	return best
}

// slips counts the insertions, deletions, replacements and swaps that make a into b.
func slips(a, b string) int {
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			switch {
			case i == 0 || j == 0:
				d[i][j] = i + j
			case a[i-1] == b[j-1]:
				d[i][j] = d[i-1][j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				d[i][j] = 1 + min(d[i-1][j], d[i][j-1], d[i-2][j-2])
			default:
				d[i][j] = 1 + min(d[i-1][j], d[i][j-1], d[i-1][j-1])
			}
		}
	}
	return d[len(a)][len(b)]
}
