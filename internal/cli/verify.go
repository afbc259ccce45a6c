package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/readside/readside/feed"
)

func (s *session) verifyCommand() *cobra.Command {
	var repair bool
	cmd := &cobra.Command{
		Use:   "verify [NAME...]",
		Short: "Compare each projection with the store, and fail on a difference",
		Long: `Compare each projection with the store, and fail on a difference.

It lets a running sync catch up first. Without one, a projection that is behind
differs: pass --wait to catch it up.`,
		RunE: s.action(func(ctx context.Context, names []string) error { return s.verify(ctx, names, repair) }),
	}
	cmd.Flags().BoolVar(&repair, "repair", false, "rebuild those that differ, and compare them again")
	return cmd
}

func (s *session) verify(ctx context.Context, names []string, repair bool) (err error) {
	s.follows(slog.LevelWarn)
	if err = s.open(ctx); err == nil {
		names, err = s.chosen(names)
	}
	if err != nil {
		return err
	}
	var lines []object
	var failures []error
	for _, name := range names {
		report, repaired, err := s.verifyOne(ctx, name, repair)
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", name, err))
			continue
		}
		lines = append(lines, object{
			{"projection", name}, {"missing", report.Missing}, {"extra", report.Extra}, {"different", report.Different},
		}.with(repaired > 0 || repair && !s.json, "repaired", repaired))
		if !report.OK() && repair {
			failures = append(failures, fmt.Errorf("%s still differs from the store after a rebuild", name))
		} else if !report.OK() {
			failures = append(failures, fmt.Errorf("%s differs from the store; run `readside verify --repair`", name))
		}
	}
	if len(lines) > 0 {
		err = printAll(s.results(), lines, func(o object) object { return o })
	}
	return cmp.Or(errors.Join(failures...), err)
}

// verifyOne returns the last report, and how many differences a repair removed.
func (s *session) verifyOne(ctx context.Context, name string, repair bool) (report feed.Report, repaired int, err error) {
	f, err := s.app.Projection(ctx, name)
	if err == nil {
		err = s.waitIfAsked(ctx, name)
	}
	if err == nil {
		report, err = s.compare(ctx, name, f)
	}
	if err != nil || report.OK() || !repair {
		return report, 0, err
	}
	found := differences(report)
	s.note("Rebuilding %s.", name)
	if err = f.Rebuild(ctx); err == nil {
		report, err = s.compare(ctx, name, f)
	}
	return report, max(0, found-differences(report)), err
}

func differences(r feed.Report) int { return r.Missing + r.Extra + r.Different }

// compare verifies a projection, and shows examples of what is wrong.
func (s *session) compare(ctx context.Context, name string, f *feed.Follower) (feed.Report, error) {
	report, err := f.Verify(ctx)
	for _, d := range report.Examples {
		text := string(d.Kind)
		if d.ID != "" {
			text += fmt.Sprintf(" %q", d.ID)
		}
		if d.Origin != "" {
			text += " in " + d.Origin
		}
		if d.Detail != "" {
			text += ": " + d.Detail
		}
		s.note("%s: %s", name, text)
	}
	if more := differences(report) - len(report.Examples); more > 0 {
		s.note("%s: and %d more", name, more)
	}
	return report, err
}
