// Package archiveplan plans queries of the archive: SELECTs over all stored objects, which may group, sort and limit.
//
// Each SELECT that names a survey's tables is cut in two. Its FROM and its WHERE become a [Scan]: an ordinary filter, which is
// asked about one object at a time. The rest of the statement reads the filter's rows as a table, while they stream by:
//
//	SELECT fid, max(magpsf) FROM detections WHERE rb > 0.5 GROUP BY fid
//
//	scan:   SELECT fid AS "#0", magpsf AS "#1" FROM detections WHERE rb > 0.5
//	across: SELECT "#0", max("#1") FROM "#scan0" GROUP BY "#0"
//
// SQLite runs both parts, so it decides what every expression and clause means.
package archiveplan

import (
	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/sql/bind"
	"github.com/skysieve/skysieve/internal/sql/diag"
	"github.com/skysieve/skysieve/internal/sql/filterplan"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// Plan is a query of the archive.
type Plan struct {
	// Stream is the survey's.
	Stream  *catalog.Stream
	Columns []catalog.Column
	// Across gives the answer. It reads a made-up stream, whose tables hold the rows of the Scans, in order.
	Across *filterplan.Query
	Scans  []*Scan
	// Warnings begin with those of the binder.
	Warnings []*diag.Diagnostic
}

// Scan is one pass over the stored objects.
type Scan struct {
	// Filter selects an object's rows, as encoded values.
	Filter *filterplan.Query
	// Needs has the columns that the filter reads.
	Needs catalog.Needs
	// WithObject is set if each row must be followed by one more value: the id of its object.
	WithObject bool
	// Ordered is set if the order of the answer follows from that of the objects, which must then be the same each time.
	Ordered bool
	// Top, if set, says that only the first rows in some order can be in the answer.
	Top *Top
	// Combine, if set, merges some of the rows into fewer, which give the same answer. It also takes the rows that it has given.
	Combine *filterplan.Query
}

// Top says that the answer needs only so many of a scan's rows: those with the greatest values in a column, and any that tie with them.
// That holds only for a column that is never NULL in its table, since NULL may sort first.
type Top struct {
	Rows int
	// Column is the column of the stream, and Index is its place in the scan's rows.
	Column catalog.Ref
	Index  int
}

// Options say how to plan a query.
type Options struct {
	bind.Streams
	// Describe has SQLite compile a query, and returns the columns that it selects and those that it reads.
	Describe func(*filterplan.Query) ([]catalog.Column, catalog.Needs, error)
	// MaxRows is how many rows of the answer will be read, at most. A sort then keeps no more than that.
	MaxRows int
	// JoinedOnID is set if the author's dialect joins all tables on the id without being told, as Lasair's does.
	JoinedOnID bool
}

// maxScans bounds the passes over the archive that one query makes.
const maxScans = 8

// planner holds a Plan while it is being made. It gives up by panicking with a diagnostic.
type planner struct {
	*Plan
	opts    Options
	meaning catalog.Meaning
	root    *tree.Query
	// queries has the query that gives the rows of each subquery in a FROM, and of each use of a WITH table.
	queries map[*tree.Relation]*tree.Query
	// across is the stream that Across reads.
	across *catalog.Stream
	// withs has the WITH tables that Across reads itself, as it defines them.
	withs map[*tree.Relation]*tree.With
}

// Select plans a bound query. An error is a *diag.Diagnostic.
func Select(b *bind.Bound, opts Options) (_ *Plan, err error) {
	defer diag.Catch(&err)
	opts.Archive = true
	if tree.Find[tree.Node](b.Query, isStreaming) != nil {
		return nil, b.Query.Errorf("the archive is not a stream, so it has no windows of time").WithHint("GROUP BY an expression, such as floor(jdmax).")
	}
	whole := diag.Must(filterplan.PlanWhole(b, opts.Streams))
	if whole.Stream.Identity == nil {
		return nil, b.Query.Errorf("the archive keeps the objects of surveys, and not the stream %s", whole.Stream.Name)
	}
	// SQLite first compiles the statement as it was written, so that its errors are about what the author can see.
	if _, _, err := opts.Describe(whole); err != nil {
		return nil, err
	}
	p := &planner{
		Plan:    &Plan{Stream: whole.Stream, Columns: whole.Outputs, Warnings: whole.Warnings},
		opts:    opts,
		meaning: b.Meaning,
		root:    whole.Tree,
		queries: tree.QueriesRead(whole.Tree),
		across:  &catalog.Stream{Name: "across", Functions: whole.Stream.Functions},
		withs:   map[*tree.Relation]*tree.With{},
	}
	rest := p.query(p.root)
	if rest.Limit == nil || wholeNumber(rest.Limit) > opts.MaxRows {
		rest.Limit = number(opts.MaxRows)
	}
	p.Across = planOver(rest)
	p.Across.Raw = false
	p.Across.Outputs = p.Columns
	return p.Plan, nil
}

// isStreaming reports whether a node has a form that only a stream can answer.
func isStreaming(n tree.Node) bool {
	switch n := n.(type) {
	case *tree.Select:
		return n.TimeWindow != nil || n.Stream
	case *tree.Table:
		return n.TimeWindow != nil
	}
	return false
}

// planOver plans a query that reads the rows of scans.
func planOver(q *tree.Query) *filterplan.Query {
	return diag.Must(filterplan.PlanWhole(&bind.Bound{Query: q}, bind.Streams{}))
}

func (p *planner) warn(more ...*diag.Diagnostic) {
	p.Warnings = diag.AppendWarnings(p.Warnings, more...)
}
