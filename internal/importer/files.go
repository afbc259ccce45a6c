package importer

import (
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

// patience is how long a pipe may be silent before what it sent is written.
const patience = 200 * time.Millisecond

// A pipe reads from a source that may block for as long as it likes. It gives
// up when ctx ends, and leaves that read to finish on its own.
type pipe struct {
	ctx    context.Context
	src    io.Reader
	onIdle func()
	buf    []byte // The caller's own buffer cannot be lent to a read that may be left behind.
}

func (p *pipe) Read(dst []byte) (int, error) {
	if err := p.ctx.Err(); err != nil {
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
		case err := <-done:
			return copy(dst, p.buf[:n]), err
		case <-idle:
			p.onIdle()
		case <-p.ctx.Done():
			return 0, p.ctx.Err()
		}
	}
}
