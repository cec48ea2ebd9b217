package parse

import (
	"slices"
	"strings"

	"github.com/skysieve/skysieve/internal/sql/tree"
)

func (p *parser) startsTimeWindow() bool {
	return p.is("window", "tumbling", "(") || p.is("window", "hopping", "(") || p.is("window", "session", "(") || p.is("windowed", "by")
}

// timeWindowClause reads ksqlDB's WINDOW clause or Kinesis's WINDOWED BY, if one comes next.
func (p *parser) timeWindowClause(s *tree.Select) {
	if p.isMariaDB || !p.startsTimeWindow() {
		return
	}
	if s.TimeWindow != nil {
		panic(p.errorf("a SELECT can have only one window of time"))
	}
	from := p.offset()
	if p.accept("windowed", "by") {
		s.TimeWindow = p.staggerWindow()
	} else {
		s.TimeWindow = p.ksqlWindow()
	}
	s.TimeWindow.Span = p.span(from)
}

func (p *parser) staggerWindow() *tree.TimeWindow {
	w := &tree.TimeWindow{Kind: tree.Stagger}
	if p.expect("stagger", "("); p.accept("partition", "by") {
		w.Partition = p.exprs()
	}
	p.expect("range")
	w.Size = p.length()
	p.expect(")")
	return w
}

func (p *parser) ksqlWindow() *tree.TimeWindow {
	kinds := map[string]tree.WindowKind{"tumbling": tree.Tumble, "hopping": tree.Hop, "session": tree.Session}
	p.expect("window")
	w := &tree.TimeWindow{Kind: kinds[p.next().key]}
	p.expect("(")
	p.accept("size")
	if w.Size = p.length(); w.Kind == tree.Hop && !p.is(",", "advance", "by") {
		panic(p.errorf("expected ADVANCE BY, found %.30s", p.found()))
	}
	for p.accept(",") {
		switch {
		case w.Kind == tree.Hop && p.accept("advance", "by"):
			w.Slide = p.length()
		case p.accept("grace", "period"):
			w.Grace = p.length()
		case p.accept("retention"):
			w.Retention = p.length()
		default:
			panic(p.errorf("%.30s is not supported in a window", p.found()).WithHint("A window may have a GRACE PERIOD and a RETENTION."))
		}
	}
	p.expect(")")
	return w
}

// windowParameters are the names of the arguments of Flink's window functions, after DATA. All but an offset are required.
var windowParameters = map[tree.WindowKind][]string{
	tree.Tumble: {"timecol", "size", "offset"}, tree.Hop: {"timecol", "slide", "size", "offset"},
	tree.Cumulate: {"timecol", "step", "size", "offset"}, tree.Session: {"timecol", "gap"},
}

// windowTable reads Flink's TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL ...), DeltaStream's TUMBLE(t, SIZE ...), or the like.
func (p *parser) windowTable() *tree.Table {
	from := p.offset()
	w := &tree.TimeWindow{Kind: tree.WindowKind(p.next().key)}
	p.expect("(")
	t := &tree.Table{TimeWindow: w, Input: p.windowInput(w)}
	isComplete := true
	if p.peek(2).key != "=" && p.accept(",", "size") { // DeltaStream's windows go by the event time
		if w.Size = p.length(); p.accept(",", "advance", "by") {
			w.Slide = p.length()
		}
	} else {
		isComplete = p.windowArguments(w) && w.Time != nil
	}
	p.expect(")")
	w.Span = p.span(from)
	if slides := w.Kind == tree.Hop || w.Kind == tree.Cumulate; !isComplete || w.Size == nil || slides != (w.Slide != nil) {
		panic(w.Errorf("the windows are TUMBLE(time, size), HOP(time, slide, size), CUMULATE(time, step, size) and SESSION(time, gap)").
			WithHint("In FROM, write TABLE(TUMBLE(TABLE name, DESCRIPTOR(time), INTERVAL '1' MINUTE))."))
	}
	return t
}

func (p *parser) windowInput(w *tree.TimeWindow) *tree.Table {
	defer p.descend()()
	p.accept("data", "=", ">")
	if !p.is("table", "(") || p.startsQuery(p.at+2) {
		p.accept("table")
	}
	from := p.offset()
	input := p.tableSource()
	if input.Span = p.span(from); !p.accept("partition", "by") {
		return input
	}
	if w.Kind != tree.Session { // the keys make no difference to a window with fixed bounds
		w = &tree.TimeWindow{}
	}
	for more := true; more; more = !p.is(",", "descriptor") && !p.is(",", "timecol", "=") && p.accept(",") {
		if key := p.expr(); key.Is(tree.Operator, tree.OpRow) {
			w.Partition = append(w.Partition, key.Args...)
		} else {
			w.Partition = append(w.Partition, key)
		}
	}
	return input
}

// windowArguments reads the time and the lengths, by place or by name. It returns false if there are too many.
func (p *parser) windowArguments(w *tree.TimeWindow) bool {
	fields := map[string]**tree.Expr{"timecol": &w.Time, "size": &w.Size, "gap": &w.Size, "slide": &w.Slide, "step": &w.Slide, "offset": &w.Offset}
	names, fits := windowParameters[w.Kind], true
	for i := 0; p.accept(","); i++ {
		name := names[min(i, len(names)-1)]
		if p.peek(1).key == "=" && p.peek(2).key == ">" {
			if given := strings.ToLower(p.anyName().Text); slices.Contains(names, given) {
				name = given
			}
			p.expect("=", ">")
		}
		if p.is("descriptor", "(") {
			p.next()
		}
		fits = fits && *fields[name] == nil
		*fields[name] = p.expr()
	}
	return fits
}
