package graph

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"unicode"
)

// WriteDOT writes s in the language of Graphviz. Nodes show their keys, the first
// is bold, and those of the other kind are boxes. A tie shows its weight unless
// that is 1. Whatever a key holds is drawn as text.
func (s Subgraph) WriteDOT(w io.Writer) error {
	kind, arrow := "graph", "--"
	if s.Directed {
		kind, arrow = "digraph", "->"
	}
	out := bufio.NewWriter(w) // It keeps its first error for Flush.
	fmt.Fprintln(out, kind, "{")
	for i, node := range s.Nodes {
		style := ""
		if i == 0 {
			style = ", style=bold"
		} else if node.Label != s.Nodes[0].Label {
			style = ", shape=box"
		}
		fmt.Fprintf(out, "  n%d [label=\"%s\"%s];\n", i, dotText(node.Key), style)
	}
	for _, t := range s.Ties {
		fmt.Fprintf(out, "  n%d %s n%d", t.From, arrow, t.To)
		if t.Weight != 1 {
			fmt.Fprintf(out, ` [label="%.6g"]`, t.Weight)
		}
		fmt.Fprintln(out, ";")
	}
	fmt.Fprintln(out, "}")
	return out.Flush()
}

// dotText escapes text for a quoted label, in which Graphviz would expand both
// backslash sequences and HTML entities. Control characters are spelled out.
func dotText(text string) string {
	var b strings.Builder
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			b.WriteString(`\` + string(r))
		case r == '&':
			b.WriteString("&amp;")
		case r == '\n':
			b.WriteString(`\n`)
		case unicode.In(r, unicode.Cc, unicode.Bidi_Control):
			fmt.Fprintf(&b, `\\u%04x`, r)
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}
