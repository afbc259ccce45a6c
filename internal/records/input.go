package records

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	readSize = 64 << 10
	// sampleSize is how much of a file's start decides its format and header.
	sampleSize = 256 << 10
)

// An input is a window on a file's text, in UTF-8 with "\n" ending each line.
// A reader looks ahead as far as one record and only then moves on, so that
// after a broken record it can go back to the line that follows its start.
type input struct {
	ctx     context.Context
	src     io.Reader
	decoder transform.Transformer
	origin  int64    // Where src began, or -1 if it cannot seek.
	spool   *os.File // The copy that stands in for a src that cannot seek.

	text    io.Reader
	buf     []byte
	pos     int   // buf[pos:] is ahead of the reader.
	line    int   // The line at pos.
	offset  int64 // How much of src has been read.
	afterCR bool
	err     error
}

// decoder returns the decoder for an encoding's label. UTF-8 passes through
// untouched, because its decoder would hide invalid bytes by replacing them.
func decoder(label string) (transform.Transformer, error) {
	if label == "" {
		return transform.Nop, nil
	}
	enc, err := htmlindex.Get(label)
	if err != nil {
		return nil, fmt.Errorf("unknown encoding %q: use a label such as utf-8, windows-1252 or shift_jis", label)
	}
	if enc == unicode.UTF8 {
		return transform.Nop, nil
	}
	return enc.NewDecoder(), nil
}

func newInput(ctx context.Context, src io.Reader, encoding string) (*input, error) {
	dec, err := decoder(encoding)
	if err != nil {
		return nil, err
	}
	in := &input{ctx: ctx, src: src, decoder: dec, origin: -1}
	if s, ok := src.(io.Seeker); ok {
		if at, err := s.Seek(0, io.SeekCurrent); err == nil {
			in.origin = at
		}
	}
	in.start()
	return in, nil
}

func (in *input) start() {
	source := bufio.NewReaderSize(readerFunc(in.readSource), readSize)
	in.text = transform.NewReader(source, unicode.BOMOverride(in.decoder))
	in.buf, in.pos, in.line, in.offset, in.afterCR, in.err = in.buf[:0], 0, 1, 0, false, nil
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func (in *input) readSource(p []byte) (int, error) {
	if err := in.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := in.src.Read(p)
	in.offset += int64(n)
	return n, err
}

// makeRewindable must precede the first advance if rewind is to be called.
func (in *input) makeRewindable() (err error) {
	if in.origin >= 0 {
		return nil
	}
	if in.spool, err = os.CreateTemp("", "readside-import-*"); err != nil {
		return fmt.Errorf("keep a copy of the table (TMPDIR says where): %w", err)
	}
	// Where an open file can be removed, not even a kill leaves it behind.
	_ = os.Remove(in.spool.Name())
	for ok := true; ok; ok = in.more() {
		if _, err := in.spool.Write(in.ahead()); err != nil {
			return fmt.Errorf("keep a copy of the table (TMPDIR says where): %w", err)
		}
		in.pos = len(in.buf)
	}
	if err := in.failure(); err != nil {
		return err
	}
	in.src, in.origin, in.decoder = in.spool, 0, transform.Nop
	return in.rewind()
}

func (in *input) rewind() error {
	if _, err := in.src.(io.Seeker).Seek(in.origin, io.SeekStart); err != nil {
		return err
	}
	in.start()
	return nil
}

// Close removes the temporary copy, if there is one.
func (in *input) Close() {
	if in.spool != nil {
		_ = in.spool.Close()
		_ = os.Remove(in.spool.Name())
	}
}

// failure returns the error, other than the file's end, that stopped reading.
func (in *input) failure() error {
	if in == nil || errors.Is(in.err, io.EOF) {
		return nil
	}
	return in.err
}

// ahead returns the text that has been read but not passed. Like every slice
// of the window, it is valid until the next call that may read more.
func (in *input) ahead() []byte { return in.buf[in.pos:] }

// more lengthens ahead, and reports whether it could.
func (in *input) more() bool {
	if in.err != nil {
		return false
	}
	if in.pos > 0 && cap(in.buf)-len(in.buf) < readSize {
		in.buf, in.pos = in.buf[:copy(in.buf, in.ahead())], 0
	}
	in.buf = slices.Grow(in.buf, readSize)
	before := len(in.buf)
	for len(in.buf) == before && in.err == nil {
		var n int
		free := in.buf[before:cap(in.buf)]
		n, in.err = in.text.Read(free)
		in.buf = in.buf[:before+in.normalize(free[:n])]
	}
	return len(in.buf) > before
}

// normalize turns CRLF and CR into LF in place, and returns the new length.
func (in *input) normalize(p []byte) int {
	if !in.afterCR && bytes.IndexByte(p, '\r') < 0 {
		return len(p)
	}
	n := 0
	for _, c := range p {
		repeated := c == '\n' && in.afterCR
		if in.afterCR = c == '\r'; in.afterCR {
			c = '\n'
		}
		if !repeated {
			p[n] = c
			n++
		}
	}
	return n
}

// peek returns the next n bytes, or fewer at the end of the file.
func (in *input) peek(n int) []byte {
	for len(in.ahead()) < n {
		if !in.more() {
			return in.ahead()
		}
	}
	return in.ahead()[:n]
}

// lineAt returns the text from off bytes ahead through the end of that line,
// cut at limit bytes. It is empty at the end of the file.
func (in *input) lineAt(off, limit int) []byte {
	for searched := 0; ; {
		text := in.ahead()[off:]
		text = text[:min(len(text), limit)]
		if i := bytes.IndexByte(text[searched:], '\n'); i >= 0 {
			return text[:searched+i+1]
		}
		if searched = len(text); searched == limit || !in.more() {
			return in.ahead()[off : off+searched]
		}
	}
}

func (in *input) advance(n int) {
	in.line += bytes.Count(in.ahead()[:n], []byte{'\n'})
	in.pos += n
}

// skipLine moves to the start of the next line, however long this one is.
func (in *input) skipLine() {
	for line := in.line; in.line == line && len(in.peek(1)) > 0; {
		in.advance(len(in.lineAt(0, readSize)))
	}
}
