package condition

import (
	"cmp"
	"strings"

	"github.com/skysieve/skysieve/internal/data/value"
)

// IsPredicate reports whether the node tests the single value Args[0], as IN and LIKE do.
func (n *Node) IsPredicate() bool { return n.Op >= OpCompareInt && n.Op <= OpEqualFold }

// Accepts reports whether a value passes a test that [Node.IsPredicate].
func (n *Node) Accepts(v value.Value) bool {
	if v.IsNull() {
		return n.Op == OpIsNull
	}
	switch n.Op {
	case OpIsNull:
		return false
	case OpIn:
		if len(n.Set) == 1 {
			return (v == n.Constant) != n.Negated
		}
		return n.Set[v] != n.Negated
	case OpCompareInt:
		return n.Comparison.Holds(cmp.Compare(v.Int(), n.Constant.Int()))
	case OpCompareText:
		return n.Comparison.Holds(strings.Compare(v.Text(), n.Constant.Text()))
	case OpLike:
		return isLike(v.Text(), n.Constant.Text()) != n.Negated
	case OpLikePrefix:
		return hasPrefixFold(v.Text(), n.Constant.Text()) != n.Negated
	case OpEqualFold:
		text, want := v.Text(), n.Constant.Text()
		return len(text) == len(want) && hasPrefixFold(text, want)
	default: // OpIsNotNull
		return true
	}
}

// isLike reports whether text matches a lower-case pattern that has no wildcard. SQLite's LIKE reads a text only up to a NUL.
func isLike(text, pattern string) bool {
	return hasPrefixFold(text, pattern) && (len(text) == len(pattern) || text[len(pattern)] == 0)
}

// hasPrefixFold reports whether text begins with a lower-case prefix. Like SQLite, it ignores the case of ASCII letters only.
func hasPrefixFold(text, prefix string) bool {
	if len(text) < len(prefix) {
		return false
	}
	for i := range len(prefix) {
		c := text[i]
		if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		if c != prefix[i] {
			return false
		}
	}
	return true
}
