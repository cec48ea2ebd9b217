package condition

import (
	"fmt"
	"strings"
	"unique"

	"github.com/skysieve/skysieve/internal/data/value"
)

// newTest returns a test of a single value, which is a column or a function that folds one.
// Tests of one value that have the same name share their results. An empty name keeps a test from being shared.
func newTest(op Op, x *Node, name string) *Node {
	n := &Node{Op: op, Args: []*Node{x}, detail: name, cost: 2 + x.cost}
	if subject := x.sharedName(); subject != "" && name != "" {
		n.Key = unique.Make(subject + " " + name)
		n.cost = 2 // the value is read only by the first query that has this test
	}
	return n
}

// Null returns the test x IS NULL or, if not is set, x IS NOT NULL.
func Null(x *Node, not bool) *Node {
	switch {
	case x.isVariableText() && not:
		return newTest(OpIsNotNull, x, "is set")
	case x.isVariableText():
		return newTest(OpIsNull, x, "is null")
	case !x.isNumber():
		return nil
	}
	return Compare(Equal, Apply("is null", allowRounding(x)), Constant(value.Bool(!not)))
}

// In returns the test x IN (items) or, if not is set, x NOT IN (items). It understands a text or an integer column,
// and constants of the same kind. A long list takes no longer to test than a short one.
func In(x *Node, items []*Node, not bool) *Node {
	if len(items) == 0 || !x.isVariableText() && !x.isStoredInt() {
		return nil
	}
	set := map[value.Value]bool{}
	for _, item := range items {
		if !item.isConstant() || item.Kind == KindReal || (item.Kind == KindText) != (x.Kind == KindText) {
			return nil
		}
		set[item.Constant] = true
	}

	n := newTest(OpIn, x, listName(items, not))
	n.Set = set
	if len(set) == 1 {
		n.Constant = items[0].Constant
	}
	n.Negated = not
	const searchCost = 20
	if !not && x.HasKey() {
		n.Bloom = newBloomFilter(set)
	} else if !n.HasKey() {
		n.cost += searchCost
	}
	return n
}

// listName names the test of a list. A long list has no name, because no other query is likely to have the same one.
func listName(items []*Node, not bool) string {
	const maxSharedItems = 8
	if len(items) > maxSharedItems {
		return ""
	}
	name := fmt.Sprint("in ", not)
	for _, item := range items {
		name += fmt.Sprintf(" %q", item.Constant.Text())
	}
	return name
}

// Like returns the test x LIKE pattern or, if not is set, x NOT LIKE pattern.
// It understands a pattern in ASCII that has no wildcard, except perhaps a % at its end.
func Like(x *Node, pattern string, not bool) *Node {
	text, isPrefix := strings.CutSuffix(strings.ToLower(pattern), "%")
	if !x.isVariableText() || !isPrintableASCII(pattern) || strings.ContainsAny(text, "%_") {
		return nil
	}
	op := OpLike
	if isPrefix {
		op = OpLikePrefix
	}
	n := newTest(op, x, fmt.Sprintf("like %t %q", not, pattern))
	n.Constant = value.String(text)
	n.Negated = not
	return n
}

// EqualFold returns the test x = text COLLATE NOCASE. It understands a text in ASCII.
func EqualFold(x *Node, text string) *Node {
	if !x.isVariableText() || !isPrintableASCII(text) {
		return nil
	}
	text = strings.ToLower(text)
	n := newTest(OpEqualFold, x, fmt.Sprintf("nocase %q", text))
	n.Constant = value.String(text)
	return n
}

func isPrintableASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
}
