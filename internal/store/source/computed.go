package source

import (
	"slices"
	"strconv"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/sql/bind"
	"github.com/skysieve/skysieve/internal/sql/diag"
	"github.com/skysieve/skysieve/internal/sql/filterplan"
	"github.com/skysieve/skysieve/internal/sql/parse"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// withFormula returns a declared stream whose computed columns have their types, and a formula that computes them.
// The formula also gives an event time that is no column. An error is a *diag.Diagnostic.
func withFormula(declared *catalog.Stream, d *parse.Declaration) (_ *catalog.Stream, warnings []*diag.Diagnostic, err error) {
	if len(d.Computed) == 0 && d.EventTime == nil {
		return declared, nil, nil
	}
	defer diag.Catch(&err)
	from := tree.TableOf(declared, declared.Tables[0])
	selected := &tree.Select{From: []*tree.Table{from}}
	compute := func(parsed *tree.Expr) catalog.Type {
		e, doubts, err := bind.Expression(parsed, from.Rows, declared.Functions, bind.Options{Meaning: &declared.Meaning})
		if err != nil {
			panic(err)
		}
		checkComputable(e, declared)
		selected.Items = append(selected.Items, tree.Item{Expr: e, Name: tree.Named(strconv.Itoa(len(selected.Items)))})
		warnings = append(warnings, doubts...)
		return e.Type
	}

	stream, table := *declared, *declared.Tables[0]
	stream.Tables, table.Columns = []*catalog.Table{&table}, slices.Clone(table.Columns)
	var writes []int
	for i := range table.Columns {
		c := &table.Columns[i]
		if !c.Computed {
			continue
		}
		typ := compute(d.Computed[c.Name])
		c.Type, c.Detail, writes = typ.Base, typ.Detail, append(writes, i)
		if stream.Time != nil && stream.Time.Column == c.Name {
			checkEventTime(d.Computed[c.Name], c.Type, stream.Time.Count)
		}
	}
	var eventTime *catalog.Column
	if d.EventTime != nil {
		eventTime = new(compute(d.EventTime).Column(d.EventTime.Typed()))
		if eventTime.Type == value.Text && stream.Time.Count == catalog.Milliseconds {
			eventTime.Type = value.Timestamp
		}
		checkEventTime(d.EventTime, eventTime.Type, stream.Time.Count)
	}

	plan, err := filterplan.PlanWhole(&bind.Bound{Query: tree.QueryOf(selected), Meaning: declared.Meaning}, bind.Streams{})
	if err != nil {
		return nil, nil, err
	}
	if stream.Formula, err = engine.NewFormula(plan); err != nil {
		return nil, nil, err
	}
	stream.Formula.Writes, stream.Formula.Time = writes, eventTime
	return &stream, warnings, nil
}

// checkComputable refuses what is not known yet when a record is read.
func checkComputable(e *tree.Expr, stream *catalog.Stream) {
	e.Walk(func(part *tree.Expr) bool {
		switch f := part.Function(stream); {
		case part.Kind == tree.Column && (part.Column().Computed || part.Index >= len(stream.Tables[0].Columns)):
			panic(part.Errorf("a computed column cannot read another one").WithHint("Repeat the expression of %s.", part.Column().Name))
		case part.Kind == tree.Rowtime:
			panic(part.Errorf("a computed column cannot read ROWTIME").WithHint("Read the column that holds the time."))
		case f != nil && f.Uses != "":
			panic(part.Errorf("a computed column cannot use the %s", f.Uses).WithHint("Call %s() in the query.", f.Name))
		}
		return true
	})
}

func checkEventTime(e *tree.Expr, typ value.Type, count catalog.TimeCount) {
	isNumber := typ == value.Integer || typ == value.Double || typ == value.Decimal
	switch {
	case count != catalog.Milliseconds && !isNumber:
		panic(e.Errorf("the event time must be a number, since it counts %s, but this is of type %s", count, typ))
	case count == catalog.Milliseconds && typ != value.Timestamp && typ != value.Integer:
		panic(e.Errorf("the event time must be a TIMESTAMP, or a BIGINT of epoch milliseconds, but this is of type %s", typ).
			WithHint("CAST it. For another number, add the option 'timestamp.format' = 'mjd', 'jd' or 'seconds'."))
	}
}
