package propose

import (
	"encoding/csv"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A Command is the arguments of the readside command.
type Command []string

// String returns c as one line for a POSIX shell.
func (c Command) String() string {
	var line strings.Builder
	line.WriteString("readside")
	for _, arg := range c {
		line.WriteString(" " + shellWord(arg))
	}
	return line.String()
}

var bareWord = regexp.MustCompile(`^[\w./-][\w./:,=+@-]*$`)

func shellWord(text string) string {
	switch {
	case bareWord.MatchString(text):
		return text
	case isPrintable(text):
		return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
	}
	var escaped strings.Builder
	escaped.WriteString("$'")
	for _, b := range []byte(text) {
		if b < ' ' || b > '~' || b == '\'' || b == '\\' {
			fmt.Fprintf(&escaped, `\%03o`, b)
		} else {
			escaped.WriteString(string(b))
		}
	}
	return escaped.String() + "'"
}

func isPrintable(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) })
}

// isTypable reports whether a field's name is fit for a flag that nobody asked for.
func isTypable(name string) bool { return isPrintable(name) && !strings.Contains(name, "=") }

// commaList returns names as a flag that takes several wants them.
func commaList(names []string) string {
	var b strings.Builder
	_ = csv.NewWriter(&b).WriteAll([][]string{names}) // a Builder cannot fail
	return strings.TrimSuffix(b.String(), "\n")
}

// imports returns one command for each run of files that need the same flags.
func (src *source) imports(opts *Options) (commands []Command) {
	var files []string
	for i, in := range src.inputs {
		if in.file != stdinFile && strings.HasPrefix(in.file, "-") {
			in.file = "./" + in.file
		}
		files = append(files, in.file)
		if flags := src.flags(in, opts); i+1 == len(src.inputs) || !slices.Equal(flags, src.flags(src.inputs[i+1], opts)) {
			commands, files = append(commands, slices.Concat(Command{"import"}, files, flags)), nil
		}
	}
	return commands
}

func (src *source) flags(in input, opts *Options) (flags []string) {
	add := func(flag, value string) {
		if value != "" {
			flags = append(flags, flag, value)
		}
	}
	add("--type", in.docType)
	if id := src.idPaths(opts.TypeField); !slices.Equal(id, []string{idField}) {
		add("--id", commaList(id))
	}
	if src.qualified && len(src.kinds) == 1 {
		add("--id-prefix", slug(src.kinds[0].name)+":")
	}
	for _, old := range in.strays {
		add("--rename", old+"="+src.renamed[old])
	}
	add("--encoding", opts.Encoding)
	if in.table {
		add("--columns", commaList(opts.Columns))
		add("--decimal", opts.Decimal)
	}
	for _, name := range slices.Sorted(maps.Keys(in.split)) {
		add("--split", name+"="+in.split[name])
	}
	add("--text", commaList(in.text))
	return flags
}
