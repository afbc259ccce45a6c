package importer

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"
)

const (
	stdinFile = "-"
	stdinName = "stdin"
)

// CheckFiles reports every file that cannot be read, so that a caller can find
// out before it creates a store. It returns their total size, or 0 if a pipe
// makes that unknown.
func CheckFiles(files []string, stdin io.Reader) (total int64, err error) {
	var errs []error
	known, stdinTaken := true, false
	for _, file := range files {
		var size int64
		var regular bool
		switch {
		case file != stdinFile:
			size, regular, err = checkFile(file)
			errs = append(errs, err)
		case stdin == nil || stdinTaken:
			errs = append(errs, errors.New("standard input can be read only once"))
		default:
			size, regular = sizeOf(stdin)
			stdinTaken = true
		}
		total, known = total+size, known && regular
	}
	if !known {
		total = 0
	}
	return total, errors.Join(errs...)
}

func checkFile(file string) (size int64, regular bool, err error) {
	info, err := os.Stat(file)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return 0, false, fmt.Errorf("%s: %w", file, fs.ErrNotExist)
	case err != nil:
		return 0, false, err
	case info.IsDir():
		return 0, false, fmt.Errorf("%s is a folder: name the files in it", file)
	case !info.Mode().IsRegular():
		return 0, false, nil // To open and close a named pipe would end its writer.
	}
	f, err := os.Open(file)
	if err != nil {
		return 0, false, err
	}
	return info.Size(), true, f.Close()
}

// sizeOf returns the size of r, if it is a regular file.
func sizeOf(r io.Reader) (size int64, regular bool) {
	f, ok := r.(*os.File)
	if !ok {
		return 0, false
	}
	info, err := f.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return 0, false
	}
	return info.Size(), true
}

// An input is a file whose start can be previewed, even if it is a pipe.
type input struct {
	name      string
	src       io.Reader // nil until the file is opened
	opened    *os.File
	pipe      pipe
	previewed *os.File // what a pipe has given so far
}

func newInput(file string, stdin io.Reader) *input {
	if file == stdinFile {
		return &input{name: stdinName, src: stdin}
	}
	return &input{name: file}
}

// open returns the content. onIdle hears when a pipe is silent.
func (in *input) open(ctx context.Context, onIdle func()) (_ io.Reader, err error) {
	if in.src == nil {
		if in.opened, err = os.Open(in.name); err != nil {
			return nil, err
		}
		in.src = in.opened
	}
	if _, regular := sizeOf(in.src); regular {
		return in.src, nil
	}
	in.pipe.ctx, in.pipe.src, in.pipe.onIdle = ctx, in.src, onIdle
	if in.previewed != nil {
		return io.MultiReader(in.previewed, &in.pipe), nil
	}
	return &in.pipe, nil
}

// preview lets look read as much as it likes, once, and leaves all of it for open.
func (in *input) preview(ctx context.Context, look func(io.Reader)) error {
	src, err := in.open(ctx, func() {})
	if err != nil {
		return err
	}
	if f, regular := src.(*os.File); regular {
		start, err := f.Seek(0, io.SeekCurrent)
		if look(f); f == in.opened { // There may be more files than can be open at once.
			in.close()
		} else if err == nil {
			_, err = f.Seek(start, io.SeekStart)
		}
		return err
	}
	if in.previewed, err = os.CreateTemp("", "readside-import-*"); err == nil {
		// Where an open file can be removed, not even a kill leaves it behind.
		_ = os.Remove(in.previewed.Name())
		kept := bufio.NewWriter(in.previewed) // which remembers a failed write
		look(io.TeeReader(src, kept))
		if err = kept.Flush(); err == nil {
			_, err = in.previewed.Seek(0, io.SeekStart)
		}
	}
	if err != nil {
		return fmt.Errorf("keep a copy of %s (TMPDIR says where): %w", in.name, err)
	}
	return nil
}

func (in *input) close() {
	if in.opened != nil {
		_ = in.opened.Close()
		in.src, in.opened = nil, nil
	}
	if in.previewed != nil {
		_ = in.previewed.Close()
		_ = os.Remove(in.previewed.Name())
		in.previewed = nil
	}
}

// patience is how long a pipe may be silent before what it sent is written.
const patience = 200 * time.Millisecond

// A pipe reads from a source that may block for as long as it likes. It gives
// up when ctx ends, and leaves that read to finish on its own.
type pipe struct {
	ctx    context.Context
	src    io.Reader
	onIdle func()
	end    error  // What ended it. A terminal would be read on past that.
	buf    []byte // The caller's own buffer cannot be lent to a read that may be left behind.
}

func (p *pipe) Read(dst []byte) (int, error) {
	if err := cmp.Or(p.ctx.Err(), p.end); err != nil {
		return 0, err
	}
	if len(p.buf) < len(dst) {
		p.buf = make([]byte, len(dst))
	}
	var n int
	done := make(chan error, 1)
	go func() {
		var err error
		n, err = p.src.Read(p.buf[:len(dst)])
		done <- err
	}()
	for idle := time.After(patience); ; {
		select {
		case p.end = <-done:
			return copy(dst, p.buf[:n]), p.end
		case <-idle:
			p.onIdle()
		case <-p.ctx.Done():
			return 0, p.ctx.Err()
		}
	}
}
