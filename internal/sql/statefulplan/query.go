package statefulplan

import (
	"slices"
	"strconv"
	"strings"

	"github.com/skysieve/skysieve/internal/sql/dataflow"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

const unionAll = "UNION ALL"

// demand says what the reader of a query wants of it. The zero value asks for nothing special.
type demand struct {
	// ranks has the limits that the reader puts on the query's columns, by their indexes. They tell a rank how many rows to keep.
	ranks map[int]*rankLimit
	// final asks for results that never change, where a window allows that. They then wait until the window has closed.
	final bool
	// merges lets a plain query return a stream's own tables, so that it becomes part of its reader's source operator.
	merges bool
}

// query compiles a SELECT, which may be compound.
func (c *compiler) query(q *tree.Query, d demand) *relation {
	u := c.current
	u.hasWith = u.hasWith || q.With != nil
	summary := u.ofQuery(q)
	d.merges = d.merges && isPlain(q) && summary.main
	if slices.ContainsFunc(q.Arms, func(s *tree.Select) bool { return s.Distinct || s.Operator != "" && s.Operator != unionAll }) {
		for _, limit := range d.ranks {
			limit.numbered = true // Rows that differ only in their rank are not the same.
		}
	}
	switch {
	case !summary.needsGraph && !d.merges:
		return c.filter(q)
	case q.OrderBy != nil || q.Limit != nil:
		return c.sorted(q, d)
	case len(q.Arms) == 1:
		return c.arm(q.Arms[0], d)
	}
	arms := []*relation{c.arm(q.Arms[0], d)}
	for i, arm := range q.Arms[1:] {
		if u.isFlink() && arm.Operator == "INTERSECT" && i > 0 && q.Arms[i].Operator != "INTERSECT" {
			panic(arm.Errorf("in Flink INTERSECT comes before %s, and here they would go from left to right", q.Arms[i].Operator).
				WithHint("Put the INTERSECT in a subquery."))
		}
		arms = append(arms, c.arm(arm, d))
		switch arm.Operator {
		case unionAll:
		case "UNION":
			arms = []*relation{c.distinct(c.unionAll(arms), arm.Span)}
		default:
			last := len(arms) - 1
			arms = []*relation{c.compare(c.unionAll(arms[:last]), arms[last], arm)}
		}
	}
	return c.unionAll(arms)
}

// arm compiles one SELECT of a query.
func (c *compiler) arm(s *tree.Select, d demand) *relation {
	u := c.current
	if s.From == nil {
		panic(s.Errorf("this part of the query reads no stream"))
	}
	if alone := tree.QueryOf(s); !u.ofQuery(alone).needsGraph && !u.hasWith && !d.merges {
		return c.filter(alone)
	}
	s = u.subqueriesAsJoins(s)
	if isGrouped(s) && hasOver(s) {
		s = groupsFirst(s)
	}
	b := &block{compiler: c, unit: u, core: s, wanted: d}
	return b.compile()
}

// unionAll merges the rows of some arms. No row of one arm replaces a row of another.
func (c *compiler) unionAll(arms []*relation) *relation {
	if len(arms) == 1 {
		return arms[0]
	}
	r := c.union(arms)
	r.keyed = r.updating
	if r.updating {
		op := r.node.Operator.(*dataflow.Union)
		for _, arm := range arms {
			op.Retracts = append(op.Retracts, arm.updating)
		}
	}
	return r
}

// withUniqueNames returns a copy of a query whose columns all have different names.
func withUniqueNames(q *tree.Query) *tree.Query {
	first := *q.Arms[0]
	first.Items = slices.Clone(first.Items)
	taken := uniqueNames{}
	for i := range first.Items {
		first.Items[i].Name.Text = taken.add(first.Items[i].Name.Text)
	}
	renamed := *q
	renamed.Arms = append([]*tree.Select{&first}, q.Arms[1:]...)
	return &renamed
}

// uniqueNames is a set of names in lower case.
type uniqueNames map[string]bool

// add adds a name, with a number after it if it is taken. As in Flink, the second id becomes id0.
func (taken uniqueNames) add(name string) string {
	candidate := name
	for n := 0; taken[strings.ToLower(candidate)]; n++ {
		candidate = name + strconv.Itoa(n)
	}
	taken[strings.ToLower(candidate)] = true
	return candidate
}
