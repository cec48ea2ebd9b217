package prune

import (
	"math"
	"math/bits"
	"slices"
	"strings"

	"github.com/skysieve/skysieve/internal/batch"
	"github.com/skysieve/skysieve/internal/value"
)

// set has a bit for each alert.
type set []uint64

// mostShared bounds what is remembered for one batch, however many queries there are.
const mostShared = 1000

// Sieve tests conditions over one batch, and works out only once what several of them share.
type Sieve struct {
	batch *batch.Batch
	size  int
	all   []int

	numbers map[string][]float64
	texts   map[string][]value.Value
	sets    map[setKey]set
	// The rest is scratch space, which one condition uses and the next takes over.
	spareNumbers [][]float64
	usedNumbers  int
	spareSets    []set
	usedSets     int
	found        []int
}

type setKey struct {
	key   string
	table int
}

// NewSieve returns a sieve for a batch, which must not change while it is in use.
func NewSieve(b *batch.Batch) *Sieve {
	s := &Sieve{batch: b, size: len(b.Alerts), numbers: map[string][]float64{}, texts: map[string][]value.Value{}, sets: map[setKey]set{}}
	for i := range s.size {
		s.all = append(s.all, i)
	}
	return s
}

// Candidates returns the alerts that may meet a user's condition, in order. They are valid until the next call.
func (s *Sieve) Candidates(condition *Node, user string) (alerts []int) {
	if condition == nil {
		return s.all
	}
	defer func() {
		if recover() != nil { // in a feature: SQLite will meet it too, and fail the alerts concerned
			alerts = s.all
		}
	}()
	s.usedNumbers, s.usedSets, s.found = 0, 0, s.found[:0]
	passed := s.test(condition, user)
	if passed == nil {
		return s.all
	}
	for i, word := range passed {
		for ; word != 0; word &= word - 1 {
			s.found = append(s.found, 64*i+bits.TrailingZeros64(word))
		}
	}
	return s.found
}

func (s *Sieve) scratchSet() set {
	if s.usedSets == len(s.spareSets) {
		s.spareSets = append(s.spareSets, make(set, (s.size+63)/64))
	}
	s.usedSets++
	clear(s.spareSets[s.usedSets-1])
	return s.spareSets[s.usedSets-1]
}

// test returns the alerts that may meet a condition, or nil for all. The set must not be changed.
func (s *Sieve) test(n *Node, user string) set {
	key := setKey{key: n.key, table: -1}
	switch {
	case n.op == opAnd:
		return s.and(n.args, user)
	case n.op == opOr:
		return s.or(n.args, user)
	case n.op == opRows && s.batch.Tables[n.column.Table].LookedUp():
		key = setKey{user, n.column.Table}
	case n.op == opRows:
		key = setKey{table: n.column.Table}
	case n.key == "":
		return s.leaf(n, user)
	}
	passed, known := s.sets[key]
	if !known {
		if passed = s.leaf(n, user); len(s.sets) < mostShared {
			s.sets[key] = slices.Clone(passed)
		}
	}
	return passed
}

func (s *Sieve) and(conditions []*Node, user string) (all set) {
	for _, condition := range conditions {
		passed := s.test(condition, user)
		if passed == nil {
			continue
		} else if all == nil {
			all = s.scratchSet()
			copy(all, passed)
		}
		var left uint64
		for i, word := range passed {
			all[i] &= word
			left |= all[i]
		}
		if left == 0 {
			break
		}
	}
	return all
}

func (s *Sieve) or(conditions []*Node, user string) set {
	some := s.scratchSet()
	for _, condition := range conditions {
		passed := s.test(condition, user)
		if passed == nil {
			return nil
		}
		for i, word := range passed {
			some[i] |= word
		}
	}
	return some
}

func (s *Sieve) where(holds func(alert int) bool) set {
	passed := s.scratchSet()
	for i := range s.size {
		passed[i/64] |= bit(holds(i)) << (i % 64)
	}
	return passed
}

func bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

func (s *Sieve) leaf(n *Node, user string) set {
	switch {
	case n.op == opRows:
		table := s.batch.Tables[n.column.Table]
		return s.where(func(alert int) bool { start, end := table.Rows(alert, user); return start < end })
	case n.args[0].kind == kindText:
		return s.testText(n)
	}
	defer func(used int) { s.usedNumbers = used }(s.usedNumbers)
	x := s.number(n.args[0])
	if x == nil {
		return nil
	} else if n.op == opNull || n.op == opNotNull {
		return s.where(func(i int) bool { return math.IsNaN(x[i]) == (n.op == opNull) })
	}
	y := s.number(n.args[1])
	if y == nil {
		return nil
	}
	passed := s.scratchSet()
	for i := range passed {
		end := min(64*i+64, s.size)
		passed[i] = compare(n.op, x[64*i:end], y[64*i:end])
	}
	return passed
}

// compare has a loop for each operator, so that none has a branch in it. NULL is NaN, and so passes none.
func compare(op Op, x, y []float64) (word uint64) {
	if op == Greater || op == AtLeast {
		x, y = y, x
	}
	y = y[:len(x)]
	switch op {
	case Less, Greater:
		for i := len(x) - 1; i >= 0; i-- {
			word = word<<1 | bit(x[i] < y[i])
		}
	case AtMost, AtLeast:
		for i := len(x) - 1; i >= 0; i-- {
			word = word<<1 | bit(x[i] <= y[i])
		}
	case Equal:
		for i := len(x) - 1; i >= 0; i-- {
			word = word<<1 | bit(x[i] == y[i])
		}
	default:
		for i := len(x) - 1; i >= 0; i-- {
			word = word<<1 | bit(x[i] < y[i]) | bit(x[i] > y[i])
		}
	}
	return word
}

var orders = map[Op][3]bool{ // whether each holds for less, equal and greater
	Equal: {false, true, false}, Unequal: {true, false, true}, Less: {true, false, false},
	AtMost: {true, true, false}, Greater: {false, false, true}, AtLeast: {false, true, true},
}

func (s *Sieve) testText(n *Node) set {
	x := s.text(n.args[0])
	switch {
	case x == nil:
		return nil
	case n.op == opNull || n.op == opNotNull:
		return s.where(func(i int) bool { return x[i].IsNull() == (n.op == opNull) })
	case n.op == opPrefix || n.op == opNotPrefix:
		prefix := n.constant.Text()
		return s.where(func(i int) bool { return !x[i].IsNull() && hasPrefix(x[i].Text(), prefix) == (n.op == opPrefix) })
	}
	holds, y := orders[n.op], n.args[1].constant.Text()
	return s.where(func(i int) bool { return !x[i].IsNull() && holds[1+strings.Compare(x[i].Text(), y)] })
}

// hasPrefix folds only ASCII, as LIKE does.
func hasPrefix(text, lower string) bool {
	if len(text) < len(lower) {
		return false
	}
	for i := range len(lower) {
		if c := text[i]; c != lower[i] && (c < 'A' || c > 'Z' || c+'a'-'A' != lower[i]) {
			return false
		}
	}
	return true
}
