//go:build unix

package redistest

import "syscall"

// Freeze stops the process, so that it keeps its connections and answers none.
func (s *Server) Freeze() { check(s.tb, s.process.Signal(syscall.SIGSTOP)) }

// Thaw undoes Freeze.
func (s *Server) Thaw() { check(s.tb, s.process.Signal(syscall.SIGCONT)) }
