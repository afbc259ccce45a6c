package socket

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
)

const (
	// runFolder holds the socket. Only its owner can enter it, which leaves no
	// moment between making the socket and restricting it.
	runFolder  = "readside.run"
	socketFile = "socket"
	// maxPath is the longest path that a socket can have on every system.
	maxPath = 103
)

// withPath calls use with a path to dir's socket that is short enough, and valid
// during the call.
func withPath(dir string, use func(path string) error) error {
	run, err := filepath.Abs(filepath.Join(dir, runFolder))
	if err != nil {
		return err
	}
	if path := filepath.Join(run, socketFile); len(path) <= maxPath {
		return use(path)
	}
	if runtime.GOOS != "linux" {
		return withLink(run, use)
	}
	folder, err := os.Open(run)
	if err != nil {
		return err
	}
	defer folder.Close()
	return use(fmt.Sprintf("/proc/self/fd/%d/%s", folder.Fd(), socketFile))
}

// withLink reaches run through a link in a private temporary folder.
func withLink(run string, use func(path string) error) error {
	temp, err := os.MkdirTemp("", "rs")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(temp) }() // at worst a link is left
	link := filepath.Join(temp, "r")
	path := filepath.Join(link, socketFile)
	if len(path) > maxPath {
		return errors.New("the folder's path is too long for a socket, and so is the temporary folder's")
	}
	if err := os.Symlink(run, link); err != nil {
		return fmt.Errorf("the folder's path is too long for a socket: %w", err)
	}
	return use(path)
}
