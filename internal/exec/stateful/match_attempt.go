package stateful

import (
	"encoding/binary"
	"slices"

	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/dataflow"
)

const (
	// maxThreads limits the ways in which the rows since the start of one attempt may fit a pattern.
	maxThreads = 10_000
	// stepsPerTest is the work of having SQLite test one row by itself.
	stepsPerTest = 5
)

// attempt is the search for the match that begins at one row. It follows every way in which the rows so far fit the pattern,
// so it never has to go back. Its field names are stored format.
type attempt struct {
	// Threads are those ways, the most preferred first. The attempt is over when there are none.
	Threads []thread
	// Match is the most preferred match that has been found, if any. The threads that remain are all preferred to it.
	Match []variableRun
}

// thread is one way in which some rows fit the beginning of a pattern. Its field names are stored format.
// Threads share their slices, and so never change them.
type thread struct {
	// At is the index of the instruction that waits for the next row.
	At int
	// Refuses has the variables whose conditions that row must not meet.
	Refuses []int
	// Earlier, and then Last, say for which variables the rows were taken.
	Earlier []variableRun
	Last    variableRun
	// Recalled has an accumulator for each of the recalls that the conditions read.
	Recalled []accumulator
}

// variableRun is some consecutive rows that were taken for one variable. Its field names are stored format.
type variableRun struct {
	Variable int
	Rows     int64
}

func (a *attempt) bytes() int {
	const runBytes = 16
	bytes := len(a.Match) * runBytes
	for _, t := range a.Threads {
		bytes += entryBytes + len(t.Earlier)*runBytes
		for i := range t.Recalled {
			acc := &t.Recalled[i]
			bytes += accumulatorBytes + len(acc.Value) + (len(acc.List)+len(acc.Seen))*entryBytes/2
		}
	}
	return bytes
}

// matcher moves attempts on, one row at a time.
type matcher struct {
	variables []dataflow.Variable
	program   program
	recalls   recalls
	// tests has an evaluator for each variable that has a Test.
	tests []*evaluator
	// reached has the threads that the current row has led to. Of two that have the same future, only the preferred one is kept.
	reached map[string]bool
}

func newMatcher(j *runningJob, spec *dataflow.Match) (matcher, error) {
	m := matcher{
		variables: spec.Variables,
		program:   compilePattern(spec.Pattern),
		recalls:   newRecalls(spec.Recalls),
		tests:     make([]*evaluator, len(spec.Variables)),
		reached:   map[string]bool{},
	}
	for i, variable := range spec.Variables {
		if variable.Test == nil {
			continue
		}
		test, err := j.newEvaluator(variable.Test)
		if err != nil {
			return m, err
		}
		m.tests[i] = test
	}
	return m, nil
}

// begin returns an attempt that has had no row yet.
func (m *matcher) begin() (a attempt) {
	clear(m.reached)
	m.follow(&a, thread{Recalled: make([]accumulator, len(m.recalls))}, "")
	return a
}

// advance gives an attempt its next row. number is the number that its match would have.
func (m *matcher) advance(n *node, a *attempt, r *row, number int64) {
	threads := a.Threads
	a.Threads = nil
	clear(m.reached)
	values := value.Decode(nil, r.data)
	for _, t := range threads {
		n.job.countSteps(1)
		variable := m.program[t.At].variable
		recalled, meets := m.meets(n, &t, variable, r, values, number)
		if !meets || slices.ContainsFunc(t.Refuses, func(refused int) bool {
			_, meets := m.meets(n, &t, refused, r, values, number)
			return meets
		}) {
			continue
		}
		next := thread{At: t.At + 1, Earlier: t.Earlier, Last: t.Last, Recalled: recalled}
		if next.Last.Rows > 0 && next.Last.Variable != variable {
			n.job.countSteps(len(t.Earlier) / 100)
			next.Earlier, next.Last = append(slices.Clip(t.Earlier), t.Last), variableRun{}
		}
		next.Last = variableRun{Variable: variable, Rows: next.Last.Rows + 1}
		if m.follow(a, next, string(m.recalls.appendState(nil, recalled))) {
			break
		}
	}
	if len(a.Threads) > maxThreads {
		panic(stopf("some rows fit its pattern in more than %d ways: make the conditions exclude each other, or add WITHIN", maxThreads))
	}
}

// meets reports whether a row meets the condition of a variable in a thread. If so, it returns what the thread would then recall.
func (m *matcher) meets(n *node, t *thread, variable int, r *row, values []value.Value, number int64) (recalled []accumulator, meets bool) {
	if values[m.variables[variable].Column].Int() == 0 {
		return nil, false
	}
	recalled = cloneAccumulators(t.Recalled)
	m.recalls.add(recalled, variable, values)
	if m.tests[variable] == nil {
		return recalled, true
	}
	n.job.countSteps(stepsPerTest)
	tested := *r
	tested.data += string(m.recalls.results(recalled)) + m.describe(variable, number)
	m.tests[variable].run(n.job, []row{tested}, func(int, string) { meets = true })
	return recalled, meets
}

// describe returns the two encoded columns with which a row of a match ends.
func (m *matcher) describe(variable int, number int64) string {
	return encode(value.String(m.variables[variable].Name), value.Int(number))
}

// follow runs a thread until it needs a row, and adds it to the attempt. At a fork it becomes two threads.
// It reports whether one of them has found a match, after which no less preferred thread is wanted.
// state stands for what the thread recalls and refuses.
func (m *matcher) follow(a *attempt, t thread, state string) (matched bool) {
	identity := string(binary.AppendUvarint(nil, uint64(t.At))) + state
	if m.reached[identity] {
		return false
	}
	m.reached[identity] = true
	in := m.program[t.At]
	switch in.action {
	case takeRow:
		a.Threads = append(a.Threads, t)
		return false
	case acceptMatch:
		a.Match = append(slices.Clip(t.Earlier), t.Last)
		return true
	case refuseRow:
		t.At++
		if !slices.Contains(t.Refuses, in.variable) {
			t.Refuses = append(slices.Clip(t.Refuses), in.variable)
			state += encode(value.Int(int64(in.variable)))
		}
		return m.follow(a, t, state)
	}
	t.At = in.preferred
	if m.follow(a, t, state) {
		return true
	}
	t.At = in.other
	return in.action == fork && m.follow(a, t, state)
}
