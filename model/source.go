package model

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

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
		s.failSyntax(err)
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

// failSyntax reports an error of the parser on the line that most likely needs mending.
func (s *source) failSyntax(err error) {
	syntax, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		s.failAt(0, errors.New("this is not YAML"))
		return
	}
	line, err := syntax.Mark.Line, explain(syntax.Message)
	switch start := syntax.ContextMark.Line; {
	case line == 0: // a fault in the encoding has only an offset
		line = 1 + len(lineEnd.FindAll(s.text[:min(syntax.Mark.Index, len(s.text))], -1))
	case 0 < start && start < line && unclosed.MatchString(syntax.ContextMsg):
		line, err = start, fmt.Errorf("%w (reading stopped at line %d)", err, line)
	}
	s.failAt(line, err)
}

var (
	lineEnd = regexp.MustCompile(`\r\n?|\n`)
	// unclosed matches the contexts in which the parser runs on past a missing bracket, quote or colon.
	unclosed = regexp.MustCompile(`flow (mapping|sequence)|quoted scalar|simple key`)
)

// explain rewords a syntax error, and drops the messages in which the parser quotes the file.
func explain(problem string) error {
	advice := "check the indentation, brackets and quotes"
	switch {
	case strings.HasPrefix(problem, "unknown anchor"):
		problem, advice = "an alias has no anchor above it", "quote text that starts with *"
	case strings.HasSuffix(problem, "in a YAML tag"):
		problem, advice = "a tag has a character that is not allowed", "quote text that starts with !"
	case strings.Contains(problem, "escape"), strings.Contains(problem, "hexadecimal"):
		advice = `put text with a backslash, such as a Windows path, in single quotes`
	case strings.Contains(problem, "incompatible YAML"):
		advice = "remove the %YAML line"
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
