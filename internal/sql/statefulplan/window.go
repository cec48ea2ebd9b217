package statefulplan

import (
	"slices"
	"strings"
	"time"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/dataflow"
	"github.com/skysieve/skysieve/internal/sql/diag"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// This file reads the windows of time. The windows of OVER are in over.go.

// windowColumnNames are those of the columns that a window appends to a row. See [dataflow.Window].
var windowColumnNames = []string{"window_start", "window_end", "window_time", "windowstart", "windowend"}

// windowColumns returns the columns that a window appends to a row. last is the timing of the window's last instant.
func windowColumns(last *timing, options dataflow.WindowOptions) table {
	end := last.changed(func(t *timing) {
		if !t.retime {
			t.lead = 1
		}
	})
	shown := end.changed(func(t *timing) { t.opaque = options.LocalBounds })
	if shown.opaque && shown.retime {
		shown = nil
	}
	timestamp, integer := catalog.TypeOf(value.Timestamp), catalog.TypeOf(value.Integer)
	columns := []column{{typ: timestamp}, {typ: timestamp, time: shown}, {typ: timestamp, time: last}, {typ: integer}, {typ: integer, time: end}}
	for i, name := range windowColumnNames {
		columns[i].name = name
	}
	return tableOf(&tree.Relation{Columns: declared(columns)}, columns)
}

// column returns the table's column of some name, which must exist.
func (t table) column(name string) *column {
	return &t.columns[slices.IndexFunc(t.columns, func(c column) bool { return c.name == name })]
}

// hasWindowEnd reports whether one of the relation's columns holds the end of the window that each row is in.
func (r *relation) hasWindowEnd() bool {
	return slices.ContainsFunc(r.columns(), func(c column) bool { return c.time != nil && c.time.endsWindow })
}

// boundName returns the name of the window's column that a call such as TUMBLE_START(...) stands for. Otherwise it returns "".
func boundName(e *tree.Expr) string {
	if e.Is(tree.Call, windowColumnNames...) {
		return e.Text
	}
	kind, bound, _ := strings.Cut(e.Text, "_")
	if e.Kind != tree.Call || kind != "tumble" && kind != "hop" && kind != "session" {
		return ""
	}
	switch bound {
	case "start", "end", "time":
		return "window_" + bound
	case "rowtime", "proctime":
		return "window_time"
	}
	return ""
}

func isWindowBound(e *tree.Expr) bool { return boundName(e) != "" }

// noWindowFor returns the error for a window's bound in a SELECT that has no window.
func noWindowFor(bound *tree.Expr) *diag.Diagnostic {
	if bound.Is(tree.Call, windowColumnNames...) {
		return bound.Errorf("no such column: %s", spelling(bound)).WithHint("Only a query that has a window has that column.")
	}
	kind, _, _ := strings.Cut(bound.Text, "_")
	return bound.Errorf("%s needs %s(...) in GROUP BY", strings.ToUpper(bound.Text), strings.ToUpper(kind))
}

// isWindowCall reports whether an expression, as a term of GROUP BY, is a window.
func (u *unit) isWindowCall(e *tree.Expr) bool {
	isWindow := e.Is(tree.Call, "tumble", "hop", "session", "step") || u.kinesis && e.Is(tree.Call, "time_floor")
	if isWindow && len(e.Args) < 2 {
		panic(e.Errorf("%s takes a time and an INTERVAL", strings.ToUpper(e.Text)))
	}
	return isWindow
}

// windowOfCall returns the window that a term of GROUP BY describes. All but a session may end in an offset.
func windowOfCall(call *tree.Expr) *tree.TimeWindow {
	w := &tree.TimeWindow{Span: call.Span, Kind: tree.Tumble, Time: call.Args[0]}
	lengths := []**tree.Expr{&w.Size, &w.Offset}
	switch call.Text {
	case "hop":
		w.Kind, lengths = tree.Hop, []**tree.Expr{&w.Slide, &w.Size, &w.Offset}
	case "session":
		w.Kind, lengths = tree.Session, []**tree.Expr{&w.Size}
	}
	for i, arg := range call.Args[1:min(len(call.Args), len(lengths)+1)] {
		*lengths[i] = arg
	}
	if w.Size == nil || len(call.Args) > len(lengths)+1 {
		panic(call.Errorf("the windows are TUMBLE(time, size), HOP(time, slide, size) and SESSION(time, gap)"))
	}
	return w
}

// windowOfTable returns the window of TABLE(TUMBLE(...)) or the like, with expressions that read the table's own columns.
func windowOfTable(t *tree.Table) *tree.TimeWindow {
	own := tree.Rewriter{Expr: func(e *tree.Expr) *tree.Expr {
		if e.Relation != t.Input.Rows {
			return nil
		}
		read := *e
		read.Relation = t.Rows
		return &read
	}}
	return own.OfTable(&tree.Table{TimeWindow: t.TimeWindow}).TimeWindow
}

// maxOverlap bounds the windows that one row is in.
const maxOverlap = 1000

// window returns the lengths and the options of a window over some rows.
func (b *block) window(rows *relation, w *tree.TimeWindow) (dataflow.Window, dataflow.WindowOptions) {
	window := dataflow.Window{Size: interval(w.Size)}
	switch w.Kind {
	case tree.Tumble:
		window.Slide = window.Size
	case tree.Hop, tree.Cumulate:
		window.Slide = interval(w.Slide)
	}
	if w.Offset != nil {
		window.Offset = interval(w.Offset)
	}
	options := dataflow.WindowOptions{Cumulates: w.Kind == tree.Cumulate, Staggers: w.Kind == tree.Stagger}
	switch {
	case window.Size <= 0 || w.Slide != nil && window.Slide <= 0:
		panic(w.Errorf("a window must have a length above zero"))
	case window.Slide > 0 && window.Size/window.Slide > maxOverlap:
		panic(w.Errorf("a row would be in more than %d windows: make the slide longer", maxOverlap))
	case options.Cumulates && window.Size%window.Slide != 0:
		panic(w.Errorf("the size of CUMULATE must be a whole number of its steps").WithHint("The step comes first, and then the size."))
	}
	options.Zone = b.zoneOf(b.windowTime(rows, w))
	options.LocalBounds = options.Zone != nil && b.isFlink()
	return window, options
}

// zoneOf returns the time zone of the windows over some time, or nil for UTC.
func (b *block) zoneOf(t item) *time.Location {
	zone := b.settings.Zone()
	if zone == nil || zone == time.UTC {
		return nil
	}
	isInstant := t.expr.Type.Zoned || t.expr.Type.Base != value.Timestamp || t.time != nil && t.time.arrival
	if b.isFlink() && !isInstant {
		b.warn(t.expr.Errorf("as in Flink, the time zone does not move the windows of a TIMESTAMP").
			WithHint("Declare the column as TIMESTAMP_LTZ, or give the window an offset."))
		return nil
	}
	return zone
}

// windowTime returns the item for the time that a window over some rows goes by.
func (b *block) windowTime(rows *relation, w *tree.TimeWindow) item {
	t := rows.timeItem(w.Time)
	if w.Time != nil && strings.Contains(strings.ToUpper(w.Typed()), "DESCRIPTOR") {
		t.spelling = "(" + t.spelling + ")" // It has a column of its own, even if an aggregate takes it too. See layout.go.
	}
	return t
}

const expectedInterval = "expected a length of time, such as INTERVAL '5' MINUTE"

// interval returns the milliseconds of an expression that must be an INTERVAL.
func interval(e *tree.Expr) int64 {
	if e.Kind != tree.Interval {
		panic(e.Errorf(expectedInterval))
	}
	return e.Value.Int()
}

// isAddedBy reports whether an expression reads one of the columns that TABLE(TUMBLE(...)) or the like adds to its input.
func isAddedBy(t *tree.Table, e *tree.Expr) bool {
	return e.Kind == tree.Column && e.Relation == t.Rows && e.Index >= len(t.Input.Rows.Columns)
}

// windowTable compiles TABLE(TUMBLE(...)) or the like. If the block groups by the window, it returns the plain rows,
// and leaves the window to the grouping.
func (b *block) windowTable(t *tree.Table) *relation {
	r := b.table(t.Input, true).named(t.Rows)

	// All the windows of one CUMULATE have the same start.
	namesWindow := func(e *tree.Expr) bool {
		isShared := t.TimeWindow.Kind == tree.Cumulate && e.Index == len(t.Input.Rows.Columns)
		return isAddedBy(t, e) && !isShared && b.groupTerm(e) == e
	}
	if !slices.ContainsFunc(b.core.GroupBy, namesWindow) {
		return b.assignWindows(r, t)
	}
	regroupsSessions := b.isStrictFlink() && b.strayKey(t) != nil
	if len(b.sides(b.core.From)) > 1 || b.rowsReadBounds(t) || regroupsSessions {
		b.wanted.final = true
		return b.assignWindows(r, t)
	}
	if key := b.strayKey(t); key != nil {
		b.warn(key.Errorf("the keys of GROUP BY divide the sessions here, and %.100s is not both there and in the session's PARTITION BY", spelling(key)).
			WithHint("Give both the same keys. To regroup the sessions as Flink does, give the query the option 'dialect' = 'flink'."))
	}
	b.tableWindow = t
	return r
}

// strayKey returns a key that is in only one of the block's GROUP BY and the PARTITION BY of a TABLE(SESSION(...)).
// It returns nil if there is none, or if the window is of another kind.
func (b *block) strayKey(t *tree.Table) *tree.Expr {
	w := windowOfTable(t)
	if w.Kind != tree.Session {
		return nil
	}
	grouped := slices.DeleteFunc(slices.Clone(b.core.GroupBy), func(e *tree.Expr) bool { return isAddedBy(t, e) || isWindowBound(e) })
	for _, key := range slices.Concat(grouped, w.Partition) {
		isKey := func(e *tree.Expr) bool { return tree.Equal(e, key) }
		if !slices.ContainsFunc(grouped, isKey) || !slices.ContainsFunc(w.Partition, isKey) {
			return key
		}
	}
	return nil
}

// rowsReadBounds reports whether a block that groups by the window of a table also needs the window's bounds for each row.
func (b *block) rowsReadBounds(t *tree.Table) bool {
	isBound := func(e *tree.Expr) bool { return isAddedBy(t, e) }
	takesBound := func(e *tree.Expr) bool { return !isBound(e) && tree.Find(e, isBound) != nil }
	perRow := &tree.Select{From: b.core.From, Where: b.core.Where}
	return tree.Find(perRow, isBound) != nil || slices.ContainsFunc(b.core.GroupBy, takesBound) ||
		anySelected(b.core, func(e *tree.Expr) bool { return (isAggregate(e) || e.Kind == tree.Subquery) && takesBound(e) })
}

// assignWindows gives each row of a relation once for each window that contains it, with the bounds of that window.
func (b *block) assignWindows(r *relation, t *tree.Table) *relation {
	w := windowOfTable(t)
	window, options := b.window(r, w)
	if r.updating {
		panic(t.Errorf("a window is for a stream, and these rows change"))
	}
	op := &dataflow.Assign{Window: window, WindowOptions: options}
	tables, items := b.kept(r, false)
	var keys []item
	for _, e := range w.Partition {
		op.Keys = append(op.Keys, len(items)+len(keys))
		keys = append(keys, r.item(e))
	}
	timeItem := b.windowTime(r, w)
	rows := b.project(r, slices.Concat(items, keys, []item{timeItem}), nil)
	rows = b.timeBy(rows, len(items)+len(keys), timeItem)

	// The rows still carry their own time, and not their window's, unless they have had to wait for their session to close.
	end := &timing{endsWindow: true, retime: true}
	if window.Slide == 0 {
		rows, end = b.then(rows, &dataflow.Sort{}), &timing{endsWindow: true}
		rows.node.Key = strings.Join(spellings(keys), ", ")
		for i := range tables[0].columns {
			tables[0].columns[i].time = nil
		}
	}
	bounds := windowColumns(end, options).columns
	for i := range bounds {
		bounds[i].read = tree.NewCall(value.Integer, bounds[i].name)
		if index := len(t.Input.Rows.Columns) + i; index < len(t.Rows.Columns) {
			bounds[i].read = t.Rows.Read(index)
		}
	}
	tables[0].columns = slices.Concat(tables[0].columns, make([]column, len(keys)), []column{{name: "#time"}}, bounds)
	return &relation{node: b.add(op, rows.node), tables: tables}
}
