package plan

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/meyer/ast"
)

// Outlines follows each tap's rows for as long as they can be told from one alert.
func (g *Graph) Outlines() (outlines []*Outline, _ error) {
	for _, step := range g.Steps {
		if tap, ok := step.Op.(*Tap); ok {
			own, err := tap.Query.Outlines(nil)
			if err == nil {
				own, err = g.follow(step, tap.Query.Source.SQL, own)
			}
			if outlines = append(outlines, own...); err != nil {
				return nil, err
			}
		}
	}
	return outlines, nil
}

// follow adds to the outlines of a step those of the one Map that reads it, and so on. sql selects the step's rows from an alert.
func (g *Graph) follow(step *Step, sql string, outlines []*Outline) (_ []*Outline, err error) {
	defer catch(&err)
	readers := slices.DeleteFunc(slices.Clone(g.Steps), func(s *Step) bool { return !slices.Contains(s.Inputs, step) })
	arms := slices.DeleteFunc(slices.Clone(outlines), func(o *Outline) bool { return o.Inner })
	var next *Map
	if len(readers) == 1 && len(arms) == 1 {
		next, _ = readers[0].Op.(*Map)
	}
	if next == nil || len(next.Query.Stream.Tables) > 1 {
		for _, o := range arms {
			o.Stateful = len(readers) > 0
		}
		return outlines, nil
	}
	table, columns := next.Query.Stream.Tables[0], []string{}
	for _, c := range table.Columns {
		columns = append(columns, quote(c.Name))
	}
	rows := `(WITH "#rows"(` + strings.Join(columns, ", ") + ") AS (" + sql + `) SELECT * FROM "#rows") AS ` + quote(table.Name)
	own, err := next.Query.Outlines(nil)
	if err != nil {
		return nil, err
	}
	o, ref := own[len(own)-1], parseSelect(next.Query.Source).Cores[0].(*ast.SelectQuery).From[0]
	o.query, arms[0].Inner = arms[0].query, true
	o.Joins[0] = Joined{Required: true, Outlined: true, sql: rows}
	return g.follow(readers[0], next.Query.Source.SQL[:ref.Pos()]+rows+next.Query.Source.SQL[ref.End():], append(outlines, o))
}
