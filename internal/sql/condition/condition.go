// Package condition describes pruning conditions: cheap tests that rule alerts out before SQLite runs a query.
//
// The planner derives a condition from each query, with the builder functions of this package. Every alert that the
// query matches meets the condition, but the reverse need not hold. So the planner may leave out any part of a query
// that it does not understand. For example,
//
//	WHERE magpsf < 19 AND objectId GLOB '*a'
//
// gives a condition that tests only the magnitude:
//
//	New(And(Compare(Less, Column(stream, magpsf), Constant(value.Int(19))), nil))
//
// A nil *Node stands for "not understood". Every builder accepts nil arguments, and returns nil unless the node would
// give exactly SQLite's answer. As a test, nil lets every alert through. That is why there is no builder for NOT: the
// opposite of a test that keeps too much would rule out too much. The caller pushes NOT down to the leaves instead.
//
// A test is exact if nothing was left out of it, so that it holds just where SQLite finds it true. Only exact tests
// can go into a value, such as a count of the rows that pass one.
//
// This package only describes conditions. Package prune evaluates them over a batch of alerts.
package condition

// Condition holds for every alert that a query matches. The zero value holds for all alerts.
// A Condition must not be changed, so several goroutines may use it at once.
type Condition struct {
	// Root is the part of the test that needs no data to be fetched. It is nil if nothing of that was understood.
	Root *Node
	// Bounds repeats the parts of Root that an index can answer.
	Bounds Bounds
	// Stages are the rest of the test. Each is for the alerts that have passed Root and the stages before it,
	// so that nothing is fetched for an alert that is ruled out already.
	Stages []Stage
}

// Stage is a test that can be evaluated only once the rows of some tables have been fetched.
type Stage struct {
	// Fetches has the indexes of those tables, in the order in which to fetch them.
	Fetches []int
	Test    *Node
}

// New returns the condition that holds where a test does.
func New(test *Node) Condition {
	var c Condition
	var atOnce []*Node
	for _, term := range terms(test) {
		if fetches := term.appendFetches(nil); fetches != nil {
			c.Stages = append(c.Stages, Stage{Fetches: fetches, Test: term})
		} else {
			atOnce = append(atOnce, term)
		}
	}
	c.Root = And(atOnce...)
	c.Bounds = boundsOf(c.Root)
	return c
}
