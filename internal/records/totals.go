package records

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Totals says what becomes of a table's rows of totals and subtotals.
type Totals string

const (
	// GuessTotals skips the plain cases, and keeps the doubtful ones with a note.
	GuessTotals Totals = ""
	// AskTotals skips the plain cases, and refuses a table that has doubtful ones.
	AskTotals Totals = "ask"
	// SkipTotals skips both.
	SkipTotals Totals = "skip"
	// KeepTotals takes every row for a record.
	KeepTotals Totals = "keep"
)

// enoughTerms is how many rows it takes for sums without a label to be no accident.
const enoughTerms = 4

// A suspect is a row with a number, and with a label or else a blank cell and no
// text of its own. No one sign makes it a total, since a firm may be called Total
// and a number may be a sum by chance.
type suspect struct {
	line   int
	named  bool // Its label names the group above, as in North Total.
	text   bool // It has text besides the label.
	own    bool // Some of which the rows above do not have.
	gap    bool // It has a blank or a label where the other rows have a value or a number.
	summed bool // It adds up the rows above or below it.
}

// A role is what the totals of one level have in common.
type role struct {
	column      int    // Of the label, or else of the first blank cell.
	word        string // Empty if there is no label.
	sense       sense
	bare, grand bool
}

// A screen picks the suspects from a table's rows, in order.
type screen struct {
	above []string // The last value in each column.
}

func (sc *screen) inspect(r row) (s suspect, as role, ok bool) {
	var l label
	at := -1
	for i, cell := range r.cells {
		found, isLabel := labelIn(cell)
		if isLabel && (at < 0 || r.cells[at] == sc.above[at]) &&
			(found.sense != statistic || found.isGrand() || found.name != "" && found.name == sc.above[i]) {
			l, at = found, i
		}
	}
	as = role{column: at, word: l.word, sense: l.sense, bare: l.name == "" || l.isGrand(), grand: l.isGrand()}
	if at < 0 {
		if as.column = slices.Index(r.cells, ""); as.column < 0 {
			as.column = len(r.cells)
		}
		if as.column == len(sc.above) {
			return s, as, false
		}
	}
	s = suspect{line: r.line, named: !as.bare && strings.EqualFold(l.name, sc.above[at])}
	for i, cell := range r.cells {
		switch {
		case i == at || cell == "":
		case looksNumeric(cell):
			ok = true
		case cell == sc.above[i]:
			s.text = true
		case len(cell) > len("-infinity") || !placeholder.MatchString(cell):
			s.text, s.own = true, true
		}
	}
	return s, as, ok && (at >= 0 || !s.own)
}

// pass notes a row that is no total.
func (sc *screen) pass(r row) {
	for i, cell := range r.cells {
		sc.above[i] = cmp.Or(cell, sc.above[i])
	}
}

// A level is the suspects of one role. They are judged together, as a sum may
// happen by chance once, but not after every group.
type level struct {
	role
	suspects         []suspect // Only those with a sign.
	size, sums, gaps int
	terms            int // How many rows the sums cover.
	best             fit

	// Of the latest suspect, which may yet turn out to add up the rows below it.
	latest       suspect
	cells        []string
	footed, head tally
}

// An inquiry is a pass over a table that finds its totals.
type inquiry struct {
	screen
	levels map[role]*level
	// Totals stand below their rows or above them. The tally for the first holds
	// the suspects that added up nothing, and that for the second no label at all.
	footed, headed tally
	lastSum        tally // footed, as it was at the latest sum.
	last           int   // The line of the last row.
	confirmed      bool  // That row adds up the whole table, less other sums.
	hidden         bool  // It is a grand total, but the table adds up to a multiple of it.
}

// findTotals sets t.totals. The columns have seen every row.
func (t *table) findTotals() error {
	if err := t.in.rewind(); err != nil {
		return err
	}
	q := inquiry{screen: screen{make([]string, len(t.columns))}, levels: map[role]*level{}}
	for r := range t.rows() {
		if r.err == nil {
			s, as, ok := q.inspect(r)
			s.gap = ok && t.hasGap(r, as)
			q.add(r, s, as, ok)
		}
	}
	if err := t.in.failure(); err != nil {
		return err
	}
	for _, l := range q.levels {
		q.close(l)
	}
	var doubts []int
	for _, l := range q.levels {
		for _, s := range l.suspects {
			if total, doubtful := q.judge(l, s); total || doubtful && t.opts.Totals == SkipTotals {
				t.totals = append(t.totals, s.line)
			} else if doubtful {
				doubts = append(doubts, s.line)
			}
		}
	}
	slices.Sort(t.totals)

	var line int
	var doubt, advice string
	switch {
	case len(doubts) > 0 && (!q.hidden || slices.Min(doubts) < q.last):
		line, advice = slices.Min(doubts), "pass --totals skip to leave such rows out"
		doubt = fmt.Sprintf("this row may be a record, or a total of other rows that sums would count again (%d in all)", len(doubts))
	case q.hidden:
		line, advice = q.last, "remove them"
		doubt = "the rows add up to a multiple of this total, so some seem to be subtotals with no label, as in a pivot table"
	default:
		return nil
	}
	if t.opts.Totals == GuessTotals {
		t.note(line, "%s", doubt)
		return nil
	}
	return &Error{Line: line, Err: fmt.Errorf("%s, so the file was not loaded: %s, or pass --totals keep to load every row", doubt, advice)}
}

// hasGap reports whether r differs in shape from the other rows without a label.
func (t *table) hasGap(r row, as role) bool {
	itself := 0
	if as.word == "" {
		itself = 1
	}
	for i := range t.columns {
		c := &t.columns[i]
		if i >= len(r.cells) || r.cells[i] == "" {
			if c.values > 0 && c.blanks == itself {
				return true
			}
		} else if i == as.column && c.numerals > 0 && c.numerals+c.labels == c.values {
			return true
		}
	}
	return false
}

func (q *inquiry) add(r row, s suspect, as role, isSuspect bool) {
	q.last, q.confirmed, q.hidden = r.line, false, false
	labelled := isSuspect && as.word != ""
	if isSuspect {
		l := q.levels[as]
		if l == nil {
			l = &level{role: as}
			q.levels[as] = l
		}
		q.close(l)
		for _, since := range []tally{q.lastSum, l.footed, {}} {
			if f := q.footed.fit(r.cells, q.above, since, labelled); f != noFit && as.sense != statistic {
				s.summed, l.terms, l.best = true, l.terms+q.footed.rows-since.rows, max(l.best, f)
				q.confirmed = labelled && !s.own && since.rows == 0 && q.lastSum.rows > 0
				break
			}
		}
		q.hidden = !s.summed && labelled && as.bare && (as.isSure() || s.gap) && q.footed.isMultiple(r.cells)
		l.latest, l.cells, l.footed, l.head = s, append(l.cells[:0], r.cells...), q.footed.clone(), q.headed.clone()
		if s.summed {
			q.lastSum = l.footed
		}
	}
	if labelled && s.named || s.summed && !s.own {
		return
	}
	q.pass(r)
	if q.footed.add(r.cells); !labelled {
		q.headed.add(r.cells)
	}
}

func (as role) isSure() bool { return as.grand || as.sense == surelySum }

// close files the latest suspect of l, now that the rows below it are known.
func (q *inquiry) close(l *level) {
	s := l.latest
	if s.line == 0 {
		return
	}
	if !s.summed && l.word != "" && l.sense != statistic {
		if f := q.headed.fit(l.cells, q.above, l.head, true); f != noFit {
			s.summed, l.terms, l.best = true, l.terms+q.headed.rows-l.head.rows, max(l.best, f)
		}
	}
	if l.size++; s.summed {
		l.sums++
	}
	if s.gap {
		l.gaps++
	}
	if s.summed || l.word != "" && (s.gap || s.named || l.isSure()) {
		l.suspects = append(l.suspects, s)
	}
}

// judge reports whether s is a total, or else whether it may well be one. To skip
// a record is worse than to ask, so a word that may be a name takes sums to prove it.
func (q *inquiry) judge(l *level, s suspect) (total, doubtful bool) {
	isLast := s.line == q.last && l.size == 1
	mostly := 2*l.sums >= l.size
	addsUp := mostly && l.terms > l.sums // More than repeating the row before.
	proved := mostly && (l.sums > 1 || l.best == closeFit)
	hasGrand := q.levels[role{l.column, l.word, l.sense, true, true}] != nil
	switch {
	case l.word == "":
		addsUp = addsUp && l.sums == l.size && l.terms >= enoughTerms
		return addsUp && (l.size > 1 || isLast && s.gap && l.column == 0), addsUp && s.gap
	case s.own:
		return false, s.summed && (addsUp && l.sums > 1 || s.named && s.gap || l.isSure())
	case l.sense == statistic:
		return false, hasGrand && q.levels[role{column: l.column, word: l.word, sense: statistic}] != nil
	case l.isSure():
		return (s.summed || s.gap) && (proved || l.grand) || s.summed && isLast, s.summed || s.gap || l.grand && isLast
	case s.named:
		return s.gap && (proved || hasGrand) || s.summed && (proved && addsUp || hasGrand), s.gap || addsUp || hasGrand
	case !l.bare: // As in Total Recall.
		return s.summed && proved && l.sums > 1 && (s.gap || q.confirmed), proved && addsUp
	}
	foot := isLast && !s.text
	return s.summed && proved && (foot || s.gap || q.confirmed),
		addsUp || foot && (s.gap || s.summed) || s.gap && l.gaps > max(l.size/2, 1)
}

// skipNote is what the user hears of a total.
func (t *table) skipNote(r row) string {
	note := fmt.Sprintf("skipped as a row of totals: %.80q", strings.Join(r.cells, string(t.separator)))
	if t.opts.Totals != GuessTotals && r.line == t.totals[0] {
		note += "; --totals keep loads every row"
	}
	return note
}
