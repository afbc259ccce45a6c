//go:build !unix

package redistest

// Freeze skips the test, since this system cannot stop a process.
func (s *Server) Freeze() { s.tb.Skip("freezing a server needs SIGSTOP") }

// Thaw undoes Freeze.
func (s *Server) Thaw() {}
