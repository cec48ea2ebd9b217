package tree

// The operators that SQLite has, besides those that are spelt as symbols: = <> < <= > >= + - * / % || & | << >> -> and ->>.
// A negated form, such as NOT IN or IS NOT, is [OpNot] around the plain one. A parsed tree may have further operators, which binding replaces.
const (
	OpAnd     = "and" // of two or more operands
	OpOr      = "or"  // of two or more operands
	OpNot     = "not"
	OpNegate  = "negate"
	OpPlus    = "plus" // the sign, which takes away a column's affinity
	OpBitNot  = "~"
	OpIs      = "is" // x IS y, where y is often NULL
	OpIsTrue  = "is true"
	OpIsFalse = "is false"
	OpBetween = "between" // the value, and then its bounds
	OpIn      = "in"      // the value, and then the list
	OpLike    = "like"    // the text, the pattern, and perhaps the escape
	OpGlob    = "glob"
	OpRegexp  = "regexp"
	OpCollate = "collate" // the value, and a Word
	OpCase    = "case"    // pairs of a test and a result, and then the result of ELSE, which is NULL if none was typed
	OpCaseOf  = "case of" // the same, after the value that is compared
	OpRow     = "row"     // several values in brackets
	OpExists  = "exists"  // the Text of a Subquery
)

// IsComparison reports whether the expression compares two values, as = and < do.
func (e *Expr) IsComparison() bool { return e.Is(Operator, "=", "<>", "<", "<=", ">", ">=") }

// Conjuncts splits a condition into the terms that AND joins. It returns nil for a nil condition.
func Conjuncts(e *Expr) (terms []*Expr) {
	switch {
	case e == nil:
		return nil
	case !e.Is(Operator, OpAnd):
		return []*Expr{e}
	}
	for _, arg := range e.Args {
		terms = append(terms, Conjuncts(arg)...)
	}
	return terms
}

// And is the inverse of [Conjuncts].
func And(terms ...*Expr) *Expr {
	switch len(terms) {
	case 0:
		return nil
	case 1:
		return terms[0]
	}
	return NewOperator(OpAnd, terms...)
}
