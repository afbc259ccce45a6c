package cli

import (
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// A progressBar is the one bar on stderr. The zero value shows nothing.
type progressBar struct{ shown *progressbar.ProgressBar }

// progress shows how far a task has come, if stderr is a terminal. A total of 0
// is unknown. Failing to draw is no reason to stop, so those errors are dropped.
func (c *console) progress(label string, done, total int64) {
	if !term.IsTerminal(int(c.stderr.Fd())) {
		return
	}
	if total <= 0 {
		total = -1
	}
	if c.bar.shown == nil {
		c.bar.shown = progressbar.NewOptions64(total,
			progressbar.OptionSetWriter(c.stderr),
			progressbar.OptionSetDescription(label),
			progressbar.OptionSetWidth(30),
			progressbar.OptionThrottle(100*time.Millisecond),
			progressbar.OptionSetSpinnerChangeInterval(0), // no goroutine of its own
			progressbar.OptionClearOnFinish(),
		)
	}
	if c.bar.shown.GetMax64() != total && total > 0 {
		c.bar.shown.ChangeMax64(total)
	}
	_ = c.bar.shown.Set64(done)
}

// remove clears the bar's line for other output. The next progress draws it again.
func (b *progressBar) remove() {
	if b.shown != nil {
		_ = b.shown.Clear()
		b.shown = nil
	}
}
