package parse

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// intervalLiteral reads an INTERVAL in an expression. Only there may it have a sign, or count months, whose lengths vary.
func (p *parser) intervalLiteral() *tree.Expr {
	from := p.offset()
	months := monthsIn[unitName(p.peek(2).key)]
	count, err := strconv.ParseInt(strings.Trim(p.typed(p.peek(1)), "' "), 10, 16)
	if months == 0 || err != nil {
		return p.interval(from, p.readDuration(true).Milliseconds(), "millisecond")
	}
	p.skip(3)
	return p.interval(from, count*months, "month")
}

// length reads a length of time, as an Interval of milliseconds.
func (p *parser) length() *tree.Expr {
	from := p.offset()
	return p.interval(from, p.duration().Milliseconds(), "millisecond")
}

func (p *parser) interval(from int, count int64, unit string) *tree.Expr {
	e := p.node(tree.Interval, from, unit, p.constant(from, value.Int(count)))
	e.Value = value.Int(count)
	return e
}

// duration reads INTERVAL '2' SECOND, INTERVAL '1:30' MINUTE TO SECOND, INTERVAL '2 hours' or a bare 10 SECONDS.
func (p *parser) duration() time.Duration { return p.readDuration(false) }

func (p *parser) readDuration(mayHaveSign bool) time.Duration {
	p.accept("interval")
	if p.kind() != tokenString && p.kind() != tokenNumber {
		panic(p.errorf("expected a length of time, found %.30s", p.found()).WithHint("Write it as INTERVAL '5' MINUTE."))
	}
	count := p.ident()
	text, sign := strings.TrimSpace(count.Text), time.Duration(1)
	if rest, isNegative := strings.CutPrefix(text, "-"); isNegative && mayHaveSign {
		text, sign = rest, -1
	} else if mayHaveSign {
		text = strings.TrimPrefix(text, "+")
	}
	count.Text = text
	// With a unit in the quotes, a word that follows belongs to the caller.
	if count.Quote == 0 || strings.Trim(text, "0123456789.:+- ") == "" {
		text = p.spellInterval(count)
	}
	length, err := Duration(text)
	if err != nil {
		panic(count.Errorf("%v", err))
	}
	return sign * length
}

// intervalFields are the units of a range such as DAY TO SECOND.
var intervalFields = []string{"day", "hour", "minute", "second"}

// spellInterval reads the unit or range of units after a count, and returns both as [Duration] takes them.
func (p *parser) spellInterval(count tree.Ident) string {
	first := p.intervalUnit()
	if !p.accept("to") {
		return strings.TrimSpace(count.Text) + " " + first
	}
	last := p.intervalUnit()
	from, to := slices.Index(intervalFields, unitName(first)), slices.Index(intervalFields, unitName(last))
	parts := strings.Fields(strings.ReplaceAll(count.Text, ":", " "))
	if from < 0 || to <= from || len(parts) != to-from+1 {
		panic(count.Errorf("'%.30s' is not an interval of %s to %s", count.Text, first, last).
			WithHint("Write it as INTERVAL '1:30' MINUTE TO SECOND, or INTERVAL '1 12:00:00' DAY TO SECOND."))
	}
	for i := range parts {
		parts[i] += " " + intervalFields[from+i]
	}
	return strings.Join(parts, " ")
}

// intervalUnit reads a unit, and passes over its precision.
func (p *parser) intervalUnit() string {
	if _, err := durationUnit(p.found()); err != nil {
		panic(p.errorf("%v", err))
	}
	word := p.next().key
	if p.is("(") {
		bracketedList(p, func() token {
			if !isDigits(p.found()) {
				panic(p.errorf("expected the unit's precision, found %.30s", p.found()))
			}
			return p.next()
		})
	}
	return word
}
