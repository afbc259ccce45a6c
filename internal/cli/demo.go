package cli

import (
	"github.com/spf13/cobra"

	"github.com/readside/readside/internal/demo"
)

func (s *session) demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Run a tour on built-in data, leaving nothing behind",
		Args:  needs(0, 0),
		// This is no action: it must work whatever model or store is at hand.
		RunE: func(cmd *cobra.Command, _ []string) error {
			s.started = true
			steps, err := demo.Run(cmd.Context())
			if err != nil {
				return err
			}
			if !s.json {
				return demo.Print(s.stdout, steps)
			}
			return printAll(s.results(), steps, func(step demo.Step) object {
				return object{{"pattern", step.Pattern}, {"code", step.Code}, {"result", step.Result}}
			})
		},
	}
}
