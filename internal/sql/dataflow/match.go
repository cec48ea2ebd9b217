package dataflow

import "github.com/skysieve/skysieve/internal/sql/filterplan"

// Match is MATCH_RECOGNIZE. It looks for a pattern in the rows that have the same values in the columns Keys.
// Its input must be in order of time.
//
// It gives the last row of each match, with the results of Measures appended. Two more columns follow those:
// the name of the row's variable, and the number of the match.
type Match struct {
	Keys      []int
	Variables []Variable
	// Pattern must not match an empty sequence of rows.
	Pattern *Pattern
	// Recalls are what the tests of the variables need to know of the match so far. Measures are what is wanted of a whole match.
	Recalls, Measures []Recall
	// AllRows gives every row of a match, with the results of Measures over the rows up to it.
	AllRows bool
	// Numbered is set if the number of a match is read. The count is then kept for a key that has no match under way.
	Numbered bool
	// Within, unless it is zero, is a length of time. The last row of a match must follow the first by less than that.
	Within int64
	// Skip says at which row to look for the next match, and SkipTo is the index of the variable that it names.
	Skip   Skip
	SkipTo int
}

// Variable is a name in a pattern, with the condition that a row must meet to be taken for it.
type Variable struct {
	Name string
	// Column holds 1 if the row meets the part of the condition that depends on no other row of the match. Otherwise it holds 0.
	Column int
	// Test is the rest of the condition, or nil. It sees a row as [Match] gives one, but with Recalls in place of Measures.
	Test *filterplan.Query
}

// Recall is a call over the rows of a match that were taken for one variable.
type Recall struct {
	Call
	// Variable is an index into the variables, or AnyVariable.
	Variable int
	// Offset is how many rows FirstValue or LastValue passes over. Here those two do not skip NULL.
	Offset int
}

// AnyVariable stands for all the rows of a match.
const AnyVariable = -1

// Pattern is a variable or, if it has Parts, a group. The parts follow each other or, if Either is set, are alternatives.
// Of several ways to match, earlier alternatives and more repeats are preferred, from left to right.
type Pattern struct {
	Variable int
	Parts    []*Pattern
	Either   bool
	// Least and Most say how often it is repeated. Most is negative if there is no limit.
	Least, Most int
	// Reluctant prefers fewer repeats.
	Reluctant bool
	// Possessive, for a variable, keeps any row that meets its condition from being the first after its repeats.
	// That is what a greedy quantifier means in Flink.
	Possessive bool
}

// Skip is a form of AFTER MATCH SKIP.
type Skip uint8

// The places at which the search goes on after a match.
const (
	PastLastRow Skip = iota
	// ToNextRow is the row after the match's first.
	ToNextRow
	// ToFirst and ToLast are the first and the last row that was taken for a variable.
	ToFirst
	ToLast
)
