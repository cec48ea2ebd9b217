package stateful

import (
	"fmt"
	"slices"

	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/dataflow"
)

// This file has the part of matchOperator that searches the rows of one key.

// deadEnds has the places from which earlier attempts found no match, so that later ones need not try them again.
// Without it, a long run of rows that fails at its end would be read again from each of its rows.
// It serves only if no variable has a Test, since a thread's future then depends on its place alone.
type deadEnds struct {
	known map[threadPlace]bool
	// tried has the places of the current attempt.
	tried []threadPlace
}

// threadPlace is an instruction, and the index of the row that it waits for.
type threadPlace struct {
	at  int
	row int64
}

// avoid drops the threads of a search that are at dead ends, and notes the places of the others.
func (d *deadEnds) avoid(s *search) {
	s.Attempt.Threads = slices.DeleteFunc(s.Attempt.Threads, func(t thread) bool { return d.known[threadPlace{t.At, s.Next}] })
	for _, t := range s.Attempt.Threads {
		if len(t.Refuses) == 0 {
			d.tried = append(d.tried, threadPlace{t.At, s.Next})
		}
	}
}

// learn is told that the current attempt has found no match that goes on to the row at an index, or beyond it.
func (d *deadEnds) learn(from int64) {
	for _, place := range d.tried {
		if place.row < from {
			continue
		}
		if d.known == nil {
			d.known = map[threadPlace]bool{}
		}
		d.known[place] = true
	}
}

// run goes on with the search of a key until it needs another row. If isLast is set no other will come, and it runs to the end.
func (o *matchOperator) run(n *node, key string, s *search, isLast bool) {
	var dead deadEnds
	for s.Start < s.End && (s.Next < s.End || isLast) {
		inTime := true
		if s.Next < s.End {
			inTime = o.readNext(n, key, s, &dead)
			if inTime && len(s.Attempt.Threads) > 0 {
				continue
			}
		}
		// An attempt that ran out of time proves nothing of those that begin later.
		if inTime && s.Next > s.Start+1 {
			dead.learn(s.Start + countRows(s.Attempt.Match))
		}
		dead.tried = dead.tried[:0]
		o.finishAttempt(n, key, s)
	}
}

// readNext gives the attempt of a key the next row that is kept. It returns false if that row is too late to be part of it.
func (o *matchOperator) readNext(n *node, key string, s *search, dead *deadEnds) bool {
	r := o.rowAt(key, s.Next)
	if s.Next == s.Start {
		s.Attempt, s.StartTime = o.begin(), r.time
	}
	if o.spec.Within > 0 && r.time-s.StartTime >= o.spec.Within {
		return false
	}
	if !slices.ContainsFunc(o.tests, func(test *evaluator) bool { return test != nil }) {
		dead.avoid(s)
	}
	o.advance(n, &s.Attempt, &r, s.Matches+1)
	s.Next++
	n.settle()
	return true
}

func (o *matchOperator) rowAt(key string, index int64) row {
	kept, _ := o.Rows.get(key, encode(value.Int(index)))
	return kept.Row.row()
}

func countRows(match []variableRun) (rows int64) {
	for _, run := range match {
		rows += run.Rows
	}
	return rows
}

// finishAttempt emits the attempt's match, if it has one, and drops the rows at which the next match cannot begin.
func (o *matchOperator) finishAttempt(n *node, key string, s *search) {
	skipped := int64(1)
	if len(s.Attempt.Match) > 0 {
		s.Matches++
		last := o.emitMatch(n, key, s)
		var err error
		skipped, err = o.rowsToSkip(s.Attempt.Match)
		if err != nil {
			n.job.reportFailure(&last, err)
		}
	}
	for range skipped {
		o.Rows.remove(key, encode(value.Int(s.Start)))
		s.Start++
	}
	s.Next, s.Attempt = s.Start, attempt{}
}

// rowsToSkip returns how many rows after the first of a match the next may begin. As in the SQL standard, it is an error
// to skip to a row that is not there, or to the first row again. The search then goes on after the match.
func (o *matchOperator) rowsToSkip(match []variableRun) (int64, error) {
	switch o.spec.Skip {
	case dataflow.PastLastRow:
		return countRows(match), nil
	case dataflow.ToNextRow:
		return 1, nil
	}
	target := int64(-1)
	for i, run := range match {
		switch {
		case run.Variable != o.spec.SkipTo:
		case o.spec.Skip == dataflow.ToLast:
			target = countRows(match[:i+1]) - 1
		case target < 0:
			target = countRows(match[:i])
		}
	}
	name := o.variables[o.spec.SkipTo].Name
	switch target {
	case -1:
		return countRows(match), fmt.Errorf("AFTER MATCH cannot skip to %s, because this match has no row for it", name)
	case 0:
		return countRows(match), fmt.Errorf("AFTER MATCH cannot skip to %s, because that is the first row of this match", name)
	}
	return target, nil
}

// emitMatch emits the results of the attempt's match, and returns its last row.
func (o *matchOperator) emitMatch(n *node, key string, s *search) (last row) {
	measured := make([]accumulator, len(o.measures))
	index, end := s.Start, s.Start+countRows(s.Attempt.Match)
	firstID := o.rowAt(key, index).id
	for _, run := range s.Attempt.Match {
		for range run.Rows {
			last = o.rowAt(key, index)
			index++
			o.measures.add(measured, run.Variable, value.Decode(nil, last.data))
			if o.spec.AllRows || index == end {
				out := last
				out.data += string(o.measures.results(measured)) + o.describe(run.Variable, s.Matches)
				out.key = key
				if o.spec.Within == 0 {
					// The match may have been held for any time. Whether it is late downstream must not depend on the batches.
					out.watermark = o.now
				}
				out.id = encode(value.String(firstID), value.String(last.id))
				n.emit(out)
			}
			n.job.countSteps(1)
			n.settle()
		}
	}
	return last
}
