package tree

// WindowKind is a way to cut time into windows. It is the name of Flink's function, in lower case.
type WindowKind string

// The kinds of window.
const (
	Tumble   WindowKind = "tumble"
	Hop      WindowKind = "hop"
	Cumulate WindowKind = "cumulate"
	Session  WindowKind = "session"
	Stagger  WindowKind = "stagger"
)

// TimeWindow is a window of time, in any dialect's spelling. Its lengths are expressions, and those that were not given are nil.
type TimeWindow struct {
	Span
	Kind WindowKind
	// Time is nil for the event time.
	Time *Expr
	// Size is the gap of a session. Slide is the step of a cumulating window.
	Size, Slide, Offset *Expr
	// Grace is ksqlDB's GRACE PERIOD, and Retention is its RETENTION.
	Grace, Retention *Expr
	// Partition has the keys of a session or of a stagger window.
	Partition []*Expr
}

// Within bounds how long before and after a row its partner in a join may be. Grace may be nil.
type Within struct {
	Span
	Before, After, Grace *Expr
}

// Match is a MATCH_RECOGNIZE clause.
type Match struct {
	Span
	Partition []*Expr
	OrderBy   []Order
	Measures  []Item
	// AllRows is set by ALL ROWS PER MATCH.
	AllRows bool
	// Skip is what follows AFTER MATCH SKIP, and SkipTo is the variable that it names.
	Skip    Skip
	SkipTo  Ident
	Pattern *Pattern
	Within  *Expr
	Define  []Definition
	// Variables is set by binding. It has a relation with the input's columns for each variable of the pattern, under its name.
	// A column with no variable before it reads the input's own relation.
	Variables []*Relation
}

// Skip says where to look for the next match.
type Skip string

// The forms of AFTER MATCH SKIP. The clause is empty if it was left out.
const (
	PastLastRow Skip = "PAST LAST ROW"
	ToNextRow   Skip = "TO NEXT ROW"
	ToFirst     Skip = "TO FIRST"
	ToLast      Skip = "TO LAST"
)

// Definition is the condition that a row must meet to be taken for a variable.
type Definition struct {
	Variable Ident
	Test     *Expr
}

// Pattern is a variable, or else a group of parts. The parts follow each other or, if Either is set, are alternatives.
type Pattern struct {
	Span
	Variable Ident
	Parts    []*Pattern
	Either   bool
	// Least and Most say how often it is repeated. Most is negative if there is no limit.
	Least, Most int
	// Reluctant is set by a ? after the quantifier.
	Reluctant bool
}
