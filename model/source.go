package model

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"sort"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/readside/readside/internal/redact"
)

// A source is a model file being read. It keeps the first fault and reading goes
// on with zero values, so that the code for a section reads like its layout.
type source struct {
	name  string
	text  []byte
	fault *Error
}

func (s *source) failAt(line int, err error) {
	if s.fault == nil {
		s.fault = &Error{File: s.name, Line: line, Err: err}
	}
}

// parse returns the top of the file, which is absent if it is empty or at fault.
func (s *source) parse(data []byte) value {
	if len(data) > maxSize {
		s.failAt(0, fmt.Errorf("the file is larger than the limit of %d bytes", maxSize))
		return value{}
	}
	var err error
	if s.text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err != nil {
		s.failAt(0, err)
		return value{}
	}
	documents, err := decode(s.text)
	switch {
	case err != nil:
		s.failAt(s.locate(err), explain(err))
	case len(documents) > 1:
		s.failAt(documents[1].Line, errors.New("a second YAML document starts here; remove the --- above it"))
	case len(documents) == 1:
		if budget := maxValues; s.measure(documents[0], documents[0].Line, 0, &budget) {
			return value{src: s}.child(documents[0], "")
		}
	}
	return value{}
}

// decode returns the top node of each YAML document in text that is not empty.
func decode(text []byte) ([]*yaml.Node, error) {
	var documents []*yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return documents, nil
		case err != nil:
			return nil, err
		case len(document.Content) > 0 && document.Content[0].ShortTag() != nullTag:
			documents = append(documents, document.Content[0])
		}
	}
}

// locate returns the line of a syntax error: the first at which the file, cut
// off there, gives that error. The parser's own line is often missing, or that
// of the enclosing block.
func (s *source) locate(syntax error) int {
	var ends []int
	end := 0
	for line := range bytes.Lines(s.text) {
		end += len(line)
		if ends = append(ends, end); !utf8.Valid(line) {
			break // the parser may notice only on the next line
		}
	}
	return 1 + sort.Search(len(ends)-1, func(i int) bool {
		_, err := decode(s.text[:ends[i]])
		return err != nil && err.Error() == syntax.Error()
	})
}

// problemIn returns a syntax error without its place.
func problemIn(syntax error) string {
	if e, ok := errors.AsType[*yaml.LoadError](syntax); ok {
		return e.Message
	}
	return syntax.Error()
}

// explain rewords a syntax error. It does not wrap it, and drops the only message
// in which the parser quotes the file.
func explain(syntax error) error {
	problem := problemIn(syntax)
	advice := "check the indentation, brackets and quotes"
	switch {
	case strings.HasPrefix(problem, "unknown anchor"):
		problem, advice = "an alias has no anchor above it", "quote text that starts with *"
	case strings.Contains(problem, "UTF-8"), strings.Contains(problem, "control characters"):
		advice = "save the file as UTF-8 text"
	case strings.HasPrefix(problem, "mapping values"), strings.Contains(problem, "expected ':'"):
		advice = "here and on the line above, check the indentation and that a plain space, not a no-break one, follows each colon"
	case strings.Contains(problem, "tab character"), strings.Contains(problem, "cannot start any token"):
		advice = "indent with spaces, not tabs, remove any ``` fence, and quote text that starts with a symbol"
	}
	return fmt.Errorf("this is not YAML: %s; %s", problem, advice)
}

// measure reports whether n, with its aliases written out, is within the limits.
// After it, nothing that walks the file can loop or take long.
func (s *source) measure(n *yaml.Node, line, depth int, budget *int) bool {
	line = max(line, n.Line) // what an alias stands for is blamed on the alias
	switch *budget--; {
	case depth > maxDepth:
		s.failAt(line, fmt.Errorf("values nest deeper than the limit of %d levels, or an anchor contains itself", maxDepth))
		return false
	case *budget < 0:
		s.failAt(line, fmt.Errorf("with its aliases written out, the file has more than the limit of %d values", maxValues))
		return false
	case n.Kind == yaml.AliasNode:
		return s.measure(n.Alias, line, depth, budget)
	default:
		return !slices.ContainsFunc(n.Content, func(child *yaml.Node) bool { return !s.measure(child, line, depth+1, budget) })
	}
}

var credentials = regexp.MustCompile(`://.*@`)

// quote returns a name for a message. A slip of syntax can make a name of an
// address, or of a piece of its password, and that is not shown.
func (s *source) quote(name string) string {
	for _, secret := range credentials.FindAll(s.text, -1) {
		if bytes.Contains(secret, []byte(name)) || strings.Contains(name, "@") {
			return "(hidden: it may be part of a password)"
		}
	}
	return fmt.Sprintf("%.60q", redact.Address(name))
}
