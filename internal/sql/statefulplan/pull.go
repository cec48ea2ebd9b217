package statefulplan

import (
	"strings"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/sql/bind"
	"github.com/skysieve/skysieve/internal/sql/diag"
	"github.com/skysieve/skysieve/internal/sql/filterplan"
	"github.com/skysieve/skysieve/internal/sql/parse"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// Pull is a pull query: a SELECT over the current rows of some views. Those rows have an end, so it may use any SQL.
type Pull struct {
	// Query reads a made-up stream that has a single alert, whose tables are the Views.
	Query *filterplan.Query
	Views []*Derived
}

// PullOf plans a statement as a pull query. It returns nil unless the statement is a SELECT that has no EMIT and reads
// only views. An error is a *diag.Diagnostic.
func PullOf(s *parse.Statement, scope Scope) (_ *Pull, err error) {
	defer diag.Catch(&err)
	if s.Verb != parse.Tail || s.Emit || s.Key != nil {
		return nil, nil
	}
	c := newCompiler(scope, parse.Settings{})
	c.current.source = s.Source
	pull := &Pull{}
	views := &catalog.Stream{Name: "views", Functions: scope.All[0].Functions}
	describe := func(name string) (*bind.DerivedTable, error) {
		d := c.lookUp(name)
		if d == nil || d.View == nil {
			return c.describe(name)
		}
		if views.Table(name) < 0 {
			pull.Views = append(pull.Views, d)
			views.Tables = append(views.Tables, &catalog.Table{Name: strings.ToLower(name), Columns: d.View.Columns, Loose: true})
		}
		return &bind.DerivedTable{Name: name, Columns: d.View.Columns, Meaning: d.View.Meaning}, nil
	}
	b, err := bind.Query(s.Select, bind.Scope{Streams: scope.Streams, Options: bind.OptionsOf(s.Options.Settings), Derived: describe})
	if pull.Views == nil {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	// The binder has no more use for the tree, so its views can be turned into the stream's tables in place.
	for _, t := range tree.Tables(b.Query) {
		rows := t.Rows
		if t.Stored() != nil || t.Input != nil || rows.Derived != "" && views.Table(rows.Derived) < 0 {
			return nil, nil
		}
		if rows.Derived != "" {
			rows.Stored, rows.Stream, rows.Derived = views.Tables[views.Table(rows.Derived)], views, ""
		}
	}
	pull.Query, err = filterplan.PlanWhole(b, bind.Streams{})
	return pull, err
}
