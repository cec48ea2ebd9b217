package statefulplan

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/dataflow"
	"github.com/skysieve/skysieve/internal/sql/parse"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// Each row in a graph carries a time, which its source operator reads from one column, and the watermark follows that time.
// A stream may have several columns that could serve. So the compiler marks each of them with a timing, carries the marks
// along through the select lists, and makes the choice when a window or a join first names one.

// These say how far behind the latest time a row may be, if neither its stream nor its query says.
const (
	// A survey takes minutes to process an image, and sends the alerts of several images at once.
	surveyLateness  = 10 * time.Minute
	defaultLateness = 5 * time.Second
)

// timing marks a column that can serve as the time of its rows.
type timing struct {
	// sources says what each source operator behind the column must take its time from, for the column to serve.
	sources []sourceTime
	// retime is set if the rows no longer carry this time, as after a join. A Retime operator must then restore it.
	retime bool
	// arrival is set for processing time, in which rows are never out of order.
	arrival bool
	// endsWindow is set if the column holds the end of the window that its row is in.
	endsWindow bool
	// lead is by how much the column is later than the time that the rows carry. The result of a window carries its last instant.
	lead int64
	// opaque is set if the time cannot be told from the column's value alone, which is a local time or counts seconds.
	opaque bool
	// seconds is set if the column counts seconds.
	seconds bool
	// nested is set if the column comes from a subquery within a source operator's own query.
	nested bool
}

// changed returns a changed copy of a timing, or nil if that is nil.
func (t *timing) changed(change func(*timing)) *timing {
	if t == nil {
		return nil
	}
	copied := *t
	change(&copied)
	return &copied
}

// sourceTime is a value for the Time of a source operator.
type sourceTime struct {
	source *dataflow.Source
	column string
}

// followsWatermark reports whether all the source operators do take their time from this column.
func (t *timing) followsWatermark() bool {
	return !slices.ContainsFunc(t.sources, func(s sourceTime) bool { return s.column != s.source.Time })
}

// isOrdinaryColumn reports whether the timing is of a column that its stream does not declare to be the event time.
// An integer column of that kind may just as well be an id.
func (t *timing) isOrdinaryColumn() bool { return t.sourceColumn() != "" }

// impliesTime reports whether a rank or a join that merely compares a column is taken to go by it, so that rows may be late in it.
// t is the column's timing, which may be nil. In Flink, only the event time and the processing time are taken so.
func (u *unit) impliesTime(t *timing) bool {
	return t != nil && (t.arrival || !t.isOrdinaryColumn() || !u.isStrictFlink())
}

// sourceColumn returns the Time that the first source operator must have. That is empty for the event time.
func (t *timing) sourceColumn() string {
	if len(t.sources) == 0 {
		return ""
	}
	return t.sources[0].column
}

// mergeTimings returns the timing of a column of a union. That is a time only if it is one in both arms.
func mergeTimings(a, b *timing) *timing {
	if a == nil || b == nil {
		return nil
	}
	// Both arms may read one relation. If its sources were listed twice, a chain of such unions would double them at each step.
	added := slices.DeleteFunc(slices.Clone(b.sources), func(s sourceTime) bool { return slices.Contains(a.sources, s) })
	return &timing{
		sources:    slices.Concat(a.sources, added),
		retime:     a.retime || b.retime,
		endsWindow: a.endsWindow && b.endsWindow,
		lead:       min(a.lead, b.lead),
		opaque:     a.opaque || b.opaque,
		seconds:    a.seconds && b.seconds,
	}
}

// isEventTime reports whether a stream declares a column to be its event time.
func isEventTime(stream *catalog.Stream, c *catalog.Column) bool {
	return stream.Identity != nil && c.Name == stream.Identity.Time || stream.Time != nil && strings.EqualFold(c.Name, stream.Time.Column)
}

// sourceTiming returns the timing of a column of the stream that a source operator reads, or nil if the column cannot be
// a time. A nil column stands for the stream's event time.
func sourceTiming(node *dataflow.Node, stream *catalog.Stream, c *catalog.Column) *timing {
	from := func(column string, arrival bool) *timing {
		return &timing{sources: []sourceTime{{node.Operator.(*dataflow.Source), column}}, arrival: arrival}
	}
	// If a declared stream names no time column, its event time is the time of arrival.
	timedByArrival := stream.Identity == nil && stream.Time == nil
	switch {
	case c == nil:
		return from("", timedByArrival)
	case isEventTime(stream, c):
		t := from("", false)
		t.seconds = stream.Time != nil && stream.Time.Count == catalog.Seconds
		t.opaque = t.seconds
		return t
	case stream.Identity != nil, c.Type != value.Timestamp && c.Type != value.Integer:
		return nil
	case c.Arrival && timedByArrival:
		return from("", true)
	case c.Arrival:
		return from(dataflow.ArrivalTime, true)
	}
	return from(c.Name, false)
}

// eventTime returns an expression for ROWTIME.
func eventTime() *tree.Expr {
	return &tree.Expr{Kind: tree.Rowtime, Type: catalog.TypeOf(value.Integer)}
}

// isRowtime reports whether e is ROWTIME, in milliseconds or as a timestamp.
func isRowtime(e *tree.Expr) bool {
	return e.Kind == tree.Rowtime || e.Is(tree.Call, "time_text") && e.Args[0].Kind == tree.Rowtime
}

// unwrapped returns an operand of a comparison or of ORDER BY without the conversions that the binder has put around it.
func unwrapped(e *tree.Expr) *tree.Expr {
	for e.Is(tree.Call, "time_millis", "decimal_key") {
		e = e.Args[0]
	}
	return e
}

// timing returns the timing of an expression over the relation, or nil if the expression cannot serve as the rows' time.
func (r *relation) timing(e *tree.Expr) *timing {
	switch {
	case e.Is(tree.Call, "time_text"):
		return r.timing(e.Args[0])
	case e.Kind == tree.Rowtime && r.stream != nil:
		return sourceTiming(r.node, r.stream, nil)
	case e.Kind == tree.Rowtime:
		return &timing{retime: e.Relation != nil} // If a table qualifies it, it may be the time of just one side of a join.
	case e.Is(tree.Call, "proctime") && r.stream != nil:
		return sourceTiming(r.node, r.stream, &catalog.Column{Type: value.Timestamp, Arrival: true})
	}
	if c := r.find(e); c != nil {
		return c.time
	}
	return nil
}

// timeItem returns an item that selects a time from the relation. A nil expression stands for the event time.
func (r *relation) timeItem(e *tree.Expr) item { return r.item(cmp.Or(e, eventTime())) }

// timeBy makes the rows of a relation take their time from the column at an index. That column is the item at.
func (c *compiler) timeBy(r *relation, index int, at item) *relation {
	column := r.columns()[index]
	where := cmp.Or(at.expr.Span, c.current.Query.Span)
	if c.unordered[r.node] {
		panic(where.Errorf("the rows of a join that has no bound in time do not come in order of time").
			WithHint("Bound the join in time, or take the window or the OVER before the join."))
	}
	if t := column.time; t == nil || t.retime && (t.opaque || column.typ.Base == value.Double) {
		panic(where.Errorf("%.100s is not the time of these rows", cmp.Or(at.expr.Typed(), at.spelling)).
			WithHint("Use ROWTIME, or a TIMESTAMP column as its stream declares it. After a window, use window_time."))
	}
	if c.overdue[r.node] {
		c.warn(where.Errorf("the rows of this pattern may be given long after their time, and are then left out here as late").
			WithHint("Give MATCH_RECOGNIZE a WITHIN. This step will then wait as long."))
	}
	c.chooseTime(column.time, where)
	if column.time.retime {
		return c.then(r, &dataflow.Retime{Column: index})
	}
	return r
}

// chooseTime makes the source operators behind a column take their time from it.
func (c *compiler) chooseTime(chosen *timing, at tree.Span) {
	for _, t := range chosen.sources {
		if c.timeChosen[t.source] && t.source.Time != t.column {
			panic(at.Errorf("these rows go by another time already, and can follow only one"))
		}
		t.source.Time = t.column
		c.timeChosen[t.source] = true
	}
}

// length returns a length of time in milliseconds. e is an INTERVAL, or else a number in the unit of timeExpr:
// days for a Julian date, seconds if it counts those, and otherwise milliseconds. timeExpr may be nil, for the event time.
func (r *relation) length(timeExpr, e *tree.Expr) (ms int64, ok bool) {
	const millisPerDay = 24 * 60 * 60 * 1000
	if e.Kind == tree.Interval {
		return e.Value.Int(), true
	}
	n := e.Value
	isNumber := e.Kind == tree.Literal && (n.Kind() == value.KindInt || n.Kind() == value.KindReal)
	if !isNumber || n.Real() > 1e12 {
		return 0, false
	}
	c := r.find(timeExpr)
	switch {
	case c == nil || c.name == rowtimeColumn:
		return n.Int(), true
	case c.time != nil && c.time.seconds:
		return int64(n.Real() * 1000), true
	case c.typ.Base == value.Double:
		return int64(min(n.Real(), parse.MaxDurationDays) * millisPerDay), true
	}
	return n.Int(), c.typ.Base == value.Integer
}

// setDelays sets how far behind each source operator's watermark stays. It runs last, once every source has its Time.
func (c *compiler) setDelays() {
	for _, node := range c.graph.Nodes {
		if source, ok := node.Operator.(*dataflow.Source); ok {
			delay, stated := watermarkDelay(source, c.lateness[source])
			source.Delay = delay.Milliseconds()
			source.Stated = stated
		}
	}
}

// watermarkDelay adds a query's lateness, which may be nil, to the delay of the stream's WATERMARK.
// If there is neither, it returns a default and false.
func watermarkDelay(source *dataflow.Source, lateness *time.Duration) (delay time.Duration, stated bool) {
	stream := source.Query.Stream
	byEventTime := source.Time == ""
	if lateness != nil {
		delay = *lateness
	}
	switch {
	case byEventTime && stream.Time != nil && stream.Time.Declared:
		return delay + stream.Time.Delay, true
	case lateness != nil:
		return delay, true
	case byEventTime && stream.Identity != nil:
		return surveyLateness, false
	}
	return defaultLateness, false
}
