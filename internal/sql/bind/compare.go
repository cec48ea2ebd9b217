package bind

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// SQLite compares values as it holds them: every number is less than any text, and times are texts.
// This file converts the operands of a comparison where that would give a wrong answer.

// comparable returns the operands of a comparison in forms that SQLite compares rightly. The first is compared with each of the others.
func (b *binder) comparable(op string, operands []*tree.Expr) []*tree.Expr {
	if slices.ContainsFunc(operands, isRow) {
		return b.comparableRows(op, operands)
	}
	isOrdered := slices.Contains([]string{"<", "<=", ">", ">=", tree.OpBetween}, op)
	others := slices.DeleteFunc(slices.Clone(operands[1:]), (*tree.Expr).IsNull)
	switch {
	case len(others) == 0:
	case slices.ContainsFunc(operands, isMillis):
		apply(operands, besideMillis)
	case !isOrdered && isNested(operands[0]) && all(others, isNested):
		t := operands[0].Type
		apply(operands, func(e *tree.Expr) *tree.Expr { return respelt(e, t) })
	case slices.ContainsFunc(operands, isClock):
		if !all(operands, b.isLocal) { // A time that has no zone is one on the query's clocks.
			apply(operands, b.wallClock)
		}
		b.alignTimes(operands)
	case isNumber(operands[0]):
		convertsText := operands[0].Kind == tree.Column && operands[0].Relation.Stored != nil && !isDecimal(operands[0])
		apply(operands[1:], func(e *tree.Expr) *tree.Expr {
			if convertsText && e.Kind == tree.Literal {
				return e
			}
			return besideNumber(e, isOrdered)
		})
	case all(others, isNumber):
		operands[0] = besideNumber(operands[0], isOrdered)
	case slices.ContainsFunc(operands, isBareText):
		apply(operands, unquoted)
	}
	b.comparisonTraps(op, operands, isOrdered)
	if slices.ContainsFunc(operands, isLongDecimal) {
		alignDecimals(operands, isOrdered)
	}
	return operands
}

// comparableRows converts rows such as (a, b), place by place. It leaves them as they are if one is a subquery.
func (b *binder) comparableRows(op string, operands []*tree.Expr) []*tree.Expr {
	width := len(operands[0].Args)
	if !all(operands, func(e *tree.Expr) bool { return e.Is(tree.Operator, tree.OpRow) && len(e.Args) == width }) {
		return operands
	}
	for i := range width {
		var places []**tree.Expr
		for _, row := range operands {
			places = append(places, &row.Args[i])
		}
		b.convertAt(op, places)
	}
	return operands
}

// compareWithRows converts both sides of a bound x IN (SELECT ...) in place, as if the selected values were in a list.
func (b *binder) compareWithRows(in *tree.Expr) {
	places := []**tree.Expr{&in.Args[0]}
	for _, arm := range in.Query.Arms {
		for _, row := range arm.Values {
			places = append(places, &row[0])
		}
		if arm.Values == nil {
			places = append(places, &arm.Items[0].Expr)
		}
	}
	b.convertAt(tree.OpIn, places)
}

// convertAt replaces the operands of a comparison where they are.
func (b *binder) convertAt(op string, places []**tree.Expr) {
	operands := make([]*tree.Expr, len(places))
	for i, place := range places {
		operands[i] = *place
	}
	for i, converted := range b.comparable(op, operands) {
		*places[i] = converted
	}
}

// isRow reports whether an expression has several values, as (a, b) does.
func isRow(e *tree.Expr) bool {
	return e.Is(tree.Operator, tree.OpRow) || e.Is(tree.Subquery, "") && len(e.Query.Arms[0].Items) > 1
}

// unquoted makes json ->> key of json -> key, so that it gives the value and not its JSON text. It returns any other expression as it is.
func unquoted(e *tree.Expr) *tree.Expr {
	if !e.Is(tree.Operator, "->") {
		return e
	}
	return operator(catalog.Type{}, "->>", e.Args...).At(e.Span)
}

// isBareText reports whether an expression is a text constant that no JSON text could equal, such as 'SN'.
func isBareText(e *tree.Expr) bool {
	return isConstant(e, value.KindText) && !json.Valid([]byte(e.Value.Text()))
}

// besideNumber prepares a value to be compared with a number. A producer may send a number as a JSON string, which then counts as that number.
// Any other string is neither less nor greater than a number.
func besideNumber(e *tree.Expr, isOrdered bool) *tree.Expr {
	if number, ok := numberIn(e); ok {
		constant := tree.Constant(number).At(e.Span)
		constant.Text = strings.Trim(e.Value.Text(), "+ \t\r\n")
		return constant
	}
	e = unquoted(e)
	if isOf(e, value.JSON) {
		e = readAs(catalog.Type{}, e).At(e.Span)
	}
	switch {
	case !comesFromJSON(e):
		return e
	case isOrdered:
		return tree.NewCall(value.Any, "as_number", e).At(e.Span)
	}
	return tree.NewCall(value.Any, "as_number_or_text", e).At(e.Span)
}

// comesFromJSON reports whether an expression may give a string that was read from JSON.
func comesFromJSON(e *tree.Expr) bool {
	switch {
	case !isOf(e, value.Any, value.Text):
		return false
	case e.Is(tree.Operator, "->>") || e.Is(tree.Call, "json_extract", "field_any", "field_text", "json_value", "extractjsonfield"):
		return true
	case !isOf(e, value.Any):
		return false
	case e.Kind == tree.Column:
		return e.Relation.Stored == nil
	case e.Is(tree.Subquery):
		return comesFromJSON(e.Query.Arms[0].Items[0].Expr)
	}
	passesOn := e.Is(tree.Operator, tree.OpCase, tree.OpCaseOf) || e.Is(tree.Call) && !e.Is(tree.Call, "abs", "sum", "ceil", "ceiling", "floor", "trunc")
	return passesOn && slices.ContainsFunc(e.Args, comesFromJSON)
}

// alignDecimals takes operands of which some may be held as text. Equal DECIMALs have equal forms, so only an order needs sort keys.
func alignDecimals(operands []*tree.Expr, isOrdered bool) {
	apply(operands, exactLiteral)
	switch {
	case !all(operands, isExact):
		apply(operands, inexact)
	case isOrdered:
		apply(operands, sortKey)
	}
}

// isMillis reports whether an expression is a time in milliseconds, as ROWTIME is.
func isMillis(e *tree.Expr) bool {
	return e.Kind == tree.Rowtime || e.Is(tree.Call, "windowstart", "windowend") || e.Is(tree.Call, "time_add") && isMillis(e.Args[0])
}

func besideMillis(e *tree.Expr) *tree.Expr {
	if number, ok := numberIn(e); ok && number.Int() > 1e8 { // A shorter number may be a date, such as '20260301'.
		return tree.Constant(number).At(e.Span)
	}
	if isOf(e, value.Timestamp, value.Date) || isOf(e, value.Text) && !needsRow(e) {
		return tree.NewCall(value.Integer, "time_millis", e).At(e.Span)
	}
	return e
}

func needsRow(e *tree.Expr) bool {
	return e.Find(func(part *tree.Expr) bool {
		return part.Is(tree.Column) || part.Is(tree.Subquery) || part.Is(tree.Rowtime)
	}) != nil
}

// layoutOf returns the form in which an expression gives a time, or "" if it is not known to give one.
func layoutOf(e *tree.Expr) string {
	switch {
	case isOf(e, value.Timestamp):
		return value.TimeLayout
	case isOf(e, value.Date) || e.Is(tree.Call, "date", "current_date"):
		return time.DateOnly
	case isOf(e, value.TimeOfDay):
		return value.TimeOfDayLayout
	case e.Is(tree.Call, "datetime", "current_timestamp"):
		return time.DateTime
	}
	return ""
}

func isClock(e *tree.Expr) bool { return layoutOf(e) != "" }

// alignTimes gives one form to some operands of which at least one is a time, unless they have one already.
func (b *binder) alignTimes(operands []*tree.Expr) {
	first := operands[slices.IndexFunc(operands, isClock)]
	layout := layoutOf(first)
	isAligned := func(e *tree.Expr) bool {
		when, err := time.Parse(layout, e.Value.Text())
		return layoutOf(e) == layout || e.IsNull() || e.Kind == tree.Literal && err == nil && when.Format(layout) == e.Value.Text()
	}
	if all(operands, isAligned) {
		return
	}
	isRowtime := first.Is(tree.Call, "time_text") && first.Args[0].Kind == tree.Rowtime
	apply(operands, func(e *tree.Expr) *tree.Expr {
		switch {
		case isConstant(e, value.KindText):
			return b.timeConstant(e, isOf(first, value.TimeOfDay))
		case isRowtime && isWhole(e) && !needsRow(e):
			return tree.NewCall(value.Timestamp, "time_text", e).At(e.Span)
		case isOf(first, value.TimeOfDay) || e.IsNull() || e.Is(tree.Call, "time_add"):
		case isOf(e, value.Text, value.Date, value.Any) || e.Is(tree.Operator, "->"):
			return tree.NewCall(value.Timestamp, "as_time", unquoted(e)).At(e.Span)
		}
		return e
	})
}

// partialTime matches the start of a time, such as '2026-03', which sorts among times as it should.
var partialTime = regexp.MustCompile(`^(\d{4}(-\d\d(-\d\d \d\d)?)?)?$`)

// timeConstant rewrites a text that is compared with a time, in the form of a TIMESTAMP or of a TIME.
func (b *binder) timeConstant(e *tree.Expr, isTimeOfDay bool) *tree.Expr {
	spelling := strings.TrimSpace(e.Value.Text())
	if when, ok := value.ParseTime(spelling); ok && !isTimeOfDay {
		return tree.Constant(value.Time(when)).At(e.Span)
	}
	if clock, err := value.TimeOfDay.Convert(e.Value); err == nil && isTimeOfDay && strings.Contains(spelling, ":") {
		return tree.Constant(clock).At(e.Span)
	}
	if !partialTime.MatchString(spelling) {
		b.warn(e.Span, "this is not a time, so it is compared as text", "Write a time as '2026-03-15 04:30:00', with the year first.")
	}
	return e
}
