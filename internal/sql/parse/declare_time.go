package parse

import (
	"slices"
	"strings"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

func (d *declarer) readWatermark() {
	const form = "Write WATERMARK FOR ts AS ts - INTERVAL '2' SECOND, or WATERMARK FOR ts AS ts."
	if d.watermark != nil {
		panic(d.errorf("there is a WATERMARK already"))
	}
	d.expect("watermark", "for")
	d.watermark, d.time = d.fieldPath(), &catalog.EventTime{Declared: true}
	d.expect("as")
	if typed := d.fieldPath(); !slices.EqualFunc(typed.Path, d.watermark.Path, sameName) || d.is("(") {
		panic(typed.Errorf("a WATERMARK of %.60s is not supported: it must follow its own column", typed.Path[0].Text).WithHint(form))
	}
	if d.accept("-") {
		d.time.Delay = d.duration()
	}
	if !d.done() && !d.isAny(",", ")") {
		panic(d.errorf("%.30s is not supported in a WATERMARK", d.found()).WithHint(form))
	}
}

func sameName(a, b tree.Ident) bool { return a.Is(b.Text) }

// fieldPath reads the name of a column, and those of any fields within it.
func (d *declarer) fieldPath() *tree.Expr {
	e := nameExpr(d.statementName())
	for d.acceptPhrase(".", "->") != "" {
		e.Path = append(e.Path, d.statementName())
	}
	e.To = d.lastEnd()
	return e
}

func (d *declarer) settleTime() {
	when := d.watermark
	o, hasOption := d.given["timestamp"]
	if hasOption {
		named := d.timeIn(o.value)
		if when == nil {
			when, d.time = named, &catalog.EventTime{}
		} else if !slices.EqualFunc(when.Path, named.Path, sameName) {
			panic(o.value.Errorf("the option %s names %.60s, but the WATERMARK is for %.60s", o.name.Text, unquoted(o.value.Text), unquoted(when.Typed())))
		}
	}
	format := d.given["timestamp.format"]
	count, isCounted := timeCounts[strings.ToLower(format.value.Text)]
	switch {
	case when == nil && isCounted:
		panic(format.value.Errorf("the option %s needs an event time", format.name.Text).WithHint("Name its column with 'timestamp' or WATERMARK."))
	case when == nil:
		return
	}
	if d.time.Count = count; len(when.Path) != 1 {
		d.EventTime = when
		return
	}
	c := d.find(when.Path[0])
	if hasOption && isText(c.Type) { // ksqlDB and DeltaStream take the time from a text column too
		c.Type = value.Timestamp
	}
	if count == catalog.JD || count == catalog.MJD {
		c.Count = count
	}
	switch d.time.Column = c.Name; {
	case c.Processing:
		panic(when.Errorf("%.60s is the processing time, and cannot be the event time", c.Name).WithHint("A window over it needs no WATERMARK."))
	case c.Computed:
	case isCounted && !isNumber(c.Type):
		panic(when.Errorf("the event time %.60s must be a DOUBLE or a BIGINT, since its format is %s", c.Name, format.value.Text))
	case !isCounted && c.Type != value.Timestamp && c.Type != value.Integer:
		panic(when.Errorf("the event time %.60s must be a TIMESTAMP, or a BIGINT of epoch milliseconds", c.Name).
			WithHint("For another number, add the option 'timestamp.format' = 'mjd', 'jd' or 'seconds'."))
	}
}

// isText reports whether the values of a type are held as text that may spell a time.
func isText(t value.Type) bool {
	return t == value.Text || t == value.Timestamp || t == value.Date || t == value.TimeOfDay
}

func isNumber(t value.Type) bool {
	return t == value.Integer || t == value.Double || t == value.Decimal
}

// timeIn reads the value of the option timestamp: the name of a column, or else an expression.
func (d *declarer) timeIn(given tree.Ident) *tree.Expr {
	name := tree.Ident{Span: given.Span, Text: unquoted(given.Text)}
	if e, err := expressionIn(given); err == nil && d.table.Column(name.Text) < 0 && len(e.Path) != 1 {
		return e
	}
	d.find(name)
	return nameExpr(name)
}
