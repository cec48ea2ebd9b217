package stateful

import (
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/dataflow"
)

// endOfInput is a time that only the watermark at the end of the input passes, whatever the output delays upstream.
const endOfInput = maxTime / 2

// freeStepsPerRow is the work that each input row may cause without counting toward the job's limit.
// That limit is for work that grows faster than the input, and all the rows of a file may come at once.
const freeStepsPerRow = 50

// matchOperator is MATCH_RECOGNIZE. Its input comes from a sortOperator, and so is in order of event time.
//
// Each key has one attempt at a time, at the earliest row at which a match may still begin. The rows since then are kept.
// When the attempt is over, the next one begins, and reads those rows again. The alternative is to run an attempt from every row
// at once, as Flink does. That makes each row of a long match cost as much as all the rows before it.
//
// The names of the exported fields are stored format.
type matchOperator struct {
	matcher
	spec     *dataflow.Match
	measures recalls
	// now is the time of the row or of the timer that is being handled, or minTime at the end of the input.
	now int64

	// Searches has the state of each key.
	Searches keyedState[search]
	// Rows has the rows that each key keeps, at their encoded index.
	Rows sortedState[keptRow]
	// Timers has the keys by their deadlines. A timer is not moved when its deadline is put off. It is set again when it fires.
	Timers timeQueue[string]
}

// search is the state of one key. It indexes the key's rows in the order in which they came. Its field names are stored format.
type search struct {
	// The rows from Start up to End are kept. Attempt began at the first of them, and has read those before Next.
	Start, Next, End int64
	Attempt          attempt
	// StartTime is the time of the row at Start, and LastTime is that of the latest row.
	StartTime, LastTime int64
	// Matches counts the matches.
	Matches int64
	// Timer is the time of the key's timer, or maxTime if it has none.
	Timer int64
}

func newMatchOperator(j *runningJob, spec *dataflow.Match) (*matchOperator, error) {
	m, err := newMatcher(j, spec)
	return &matchOperator{matcher: m, spec: spec, measures: newRecalls(spec.Measures)}, err
}

func (o *matchOperator) stateBytes() int {
	return o.Searches.bytes() + o.Rows.bytes() + o.Timers.len()*entryBytes/2
}

func (o *matchOperator) processRows(n *node, _ int, rows []row) {
	for i := range rows {
		r := &rows[i]
		n.job.countSteps(-freeStepsPerRow)
		o.processWatermark(n, r.time) // the input is sorted, so no earlier row can follow
		o.now = r.time
		key := keyFrom(r.data, o.spec.Keys)
		s := search{Timer: maxTime}
		if e := o.Searches.get(key); e != nil {
			s = e.Value
		}
		o.Rows.put(key, encode(value.Int(s.End)), keepRow(r))
		s.End++
		s.LastTime = r.time
		o.run(n, key, &s, false)
		o.store(n, key, &s)
		n.settle()
	}
}

func (o *matchOperator) processWatermark(n *node, watermark int64) {
	for at, key := range o.Timers.drainBefore(watermark + 1) {
		e := o.Searches.get(key)
		if e == nil || e.Value.Timer != at {
			continue // an earlier timer was set after this one
		}
		s := e.Value
		s.Timer = maxTime
		o.now = at
		if at == endOfInput {
			o.now = minTime
		}
		switch {
		case at >= o.expiresAt(n, &s):
			o.run(n, key, &s, true)
			s.Matches = 0
		case at >= o.deadline(n, &s):
			o.finishAttempt(n, key, &s)
			o.run(n, key, &s, false)
		}
		o.store(n, key, &s)
		n.settle()
	}
}

// expiresAt returns the time at which a key is taken to have had its last row.
func (o *matchOperator) expiresAt(n *node, s *search) int64 {
	if n.spec.Retention > 0 {
		return s.LastTime + n.spec.Retention + 1
	}
	return endOfInput
}

// deadline returns the time at which the attempt of a key is over, even if no further row comes.
func (o *matchOperator) deadline(n *node, s *search) int64 {
	if o.spec.Within > 0 && s.Start < s.End {
		return min(s.StartTime+o.spec.Within, o.expiresAt(n, s))
	}
	return o.expiresAt(n, s)
}

// store saves the state of a key, and sees to its timer. It removes a key that has no timer and nothing to remember.
func (o *matchOperator) store(n *node, key string, s *search) {
	e := o.Searches.get(key)
	hasAttempt := s.Start < s.End
	counts := o.spec.Numbered && s.Matches > 0
	if deadline := o.deadline(n, s); deadline < s.Timer && (hasAttempt || counts && deadline < endOfInput) {
		s.Timer = deadline
		o.Timers.push(deadline, key)
	}
	if s.Timer == maxTime && !counts {
		if e != nil {
			o.Searches.remove(key)
		}
		return
	}
	if e == nil {
		e = o.Searches.insert(key, 0, 0)
		o.Searches.addBytes(e, entryBytes)
	}
	o.Searches.addBytes(e, s.Attempt.bytes()-e.Value.Attempt.bytes())
	e.Value = *s
}
