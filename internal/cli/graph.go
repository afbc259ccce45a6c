package cli

import "github.com/spf13/cobra"

func (s *session) graphCommand() *cobra.Command {
	return group("graph", "Ask how documents relate", s.suggestCommand(), s.trianglesCommand())
}
