package dialect

import (
	"math"
	"slices"
	"strings"

	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/dialect/mariadb"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// MariaDB chooses from the types of two operands how to compare them. We turn each into a key that
// SQLite's own operators order in that way, so one rule serves =, <, IN, BETWEEN, ORDER BY and GROUP BY.

// comparedAs returns the kind that values of two kinds are compared as.
func comparedAs(a, b kind) kind {
	switch {
	case a.temporal() || b.temporal():
		return kindDatetime
	case a == kindNull || b == kindNull || a == b:
		return max(a, b)
	case a.exact() && b.exact(), min(a, b) == kindInteger && max(a, b) == kindText:
		return kindDecimal
	}
	return kindDouble
}

// keys returns operands as they are to be compared with each other.
func (t *translator) keys(as kind, operands ...operand) []operand {
	switch as {
	case kindText:
		rule := collationOf(operands...).argument()
		return each(operands, func(x operand) operand { return folded(literalText, "key", toText(x), rule) })
	case kindDatetime:
		return each(operands, t.timeKey)
	case kindDecimal:
		decimals := each(operands, func(x operand) operand {
			if x.kind == kindInteger {
				return x
			}
			return toDecimal(x)
		})
		if slices.ContainsFunc(decimals, func(x operand) bool { return !comparesNatively(x) }) {
			return each(decimals, func(x operand) operand { return folded(literalText, "decimal_key", x) })
		}
		operands = each(decimals, func(x operand) operand {
			if x.constant != nil && x.constant.Kind() == value.KindInt {
				return x.as(integerType)
			}
			return x
		})
	}
	return each(operands, toNative)
}

// comparesNatively reports whether a number is an integer, or a constant that a double holds well enough.
func comparesNatively(x operand) bool {
	const safeDigits = 15
	return x.kind == kindInteger || x.constant != nil && (x.constant.Kind() != value.KindText || len(x.constant.Text()) <= safeDigits)
}

// timeKey returns the key by which x is compared as a time. A text that is not a date counts as 0000-00-00, the earliest date.
func (t *translator) timeKey(x operand) operand {
	if x.kind == kindText && x.constant == nil {
		return helper(datetimeType(0), "time", x, whole(math.MinInt64/2))
	}
	return t.toTime(x)
}

// sortKey is what to order, group or count x by.
func (t *translator) sortKey(x operand) operand {
	return t.keys(comparedAs(x.kind, x.kind), shown(x))[0]
}

// shown rounds a decimal to its scale, since a quotient carries more digits than it shows.
func shown(x operand) operand {
	if x.kind == kindDecimal {
		return folded(x.typ, "decimal_round", x, whole(x.scale))
	}
	return x
}

// compare translates =, <>, <, <=, >, >= and <=>, for which op is OpIs.
func (t *translator) compare(op string, x, y operand) operand {
	as := comparedAs(x.kind, y.kind)
	switch {
	case x.objectID && y.objectID:
		as = kindNull // a join repeated by hand: they are the very same value
	case as == kindText && x.form == extracted:
		x = helper(textType(x.collation), "json_unquote", x)
	case as == kindText && y.form == extracted:
		y = helper(textType(y.collation), "json_unquote", y)
	case as == kindDecimal:
		x, y = shown(x), shown(y)
	case as == kindDouble && (decimalAndQuoted(x, y) || decimalAndQuoted(y, x)):
		as, x, y = kindDecimal, shown(x), shown(y)
	case as == kindDouble && max(x.scale, y.scale) < mariadb.AnyScale:
		return t.compareShown(op, toDouble(x), toDouble(y))
	case op == "=" || op == "<>":
		t.checkFloatEquality(x, y)
		t.checkFloatEquality(y, x)
	}
	if as != kindNull {
		keys := t.keys(as, x, y)
		x, y = keys[0], keys[1]
	}
	return test(op, x, y)
}

func decimalAndQuoted(x, y operand) bool {
	return x.kind == kindDecimal && x.constant == nil && y.kind == kindText && y.constant != nil
}

func (t *translator) compareShown(op string, x, y operand) operand {
	difference := helper(doubleType, "difference", x, y, whole(max(x.scale, y.scale)))
	if op == tree.OpIs {
		return native(integerType, "coalesce", test("=", difference, whole(0)), test(op, x, y))
	}
	return test(op, difference, whole(0))
}

func (t *translator) checkFloatEquality(x, y operand) {
	if x.kind != kindFloat || x.column == nil || y.kind != kindDecimal || y.constant == nil {
		return
	}
	if f := toDouble(y).constant.Real(); float64(float32(f)) != f {
		t.warn(x.pos.Errorf("%s holds 32 bits, so it never equals %s", x.column.Name, y.constant.Text()).WithHint("Test a range, with BETWEEN."))
	}
}

func comparison(op string) function {
	return function{2, 2, func(t *translator, a []operand) operand { return t.compare(op, a[0], a[1]) }}
}

// same translates the test of equality that IN and CASE use. Unlike =, it neither rounds a quotient nor unquotes JSON.
func (t *translator) same(x, y operand) operand {
	return test("=", t.keys(comparedAs(x.kind, y.kind), x, y)...)
}

func (t *translator) between(a []operand) operand {
	return test(tree.OpBetween, t.keys(comparedAs(comparedAs(a[0].kind, a[1].kind), a[2].kind), a...)...)
}

// in compares its subject with each item as their two types require, with one native IN for each way.
func (t *translator) in(a []operand) operand {
	if len(a) == 2 {
		return t.compare("=", a[0], a[1])
	}
	var groups [kindDatetime + 1][]operand
	for _, item := range a[1:] {
		as := comparedAs(a[0].kind, item.kind)
		groups[as] = append(groups[as], item)
	}
	var tests []operand
	for as, items := range groups {
		if len(items) == 1 { // SQLite would take IN ((SELECT ...)) for IN (SELECT ...)
			tests = append(tests, t.same(a[0], items[0]))
		} else if items != nil {
			tests = append(tests, test(tree.OpIn, t.keys(kind(as), append([]operand{a[0]}, items...)...)...))
		}
	}
	return chain(tree.OpOr, tests)
}

func (t *translator) like(a []operand) operand {
	subject, pattern, escape, c := toText(a[0]), toText(a[1]), literal(`\`), collationOf(a[:2]...)
	if len(a) > 2 {
		if escape = a[2]; escape.constant == nil || len(escape.constant.Text()) != 1 || strings.ContainsAny(escape.constant.Text(), "%_") {
			panic(escape.pos.Errorf("ESCAPE is supported only with one ASCII character in quotes, other than %% and _"))
		}
	}
	if c.rule == mariadb.General {
		plain := pattern.constant != nil && !strings.ContainsFunc(pattern.constant.Text(), func(r rune) bool {
			return r > '~' || string(r) == escape.constant.Text()
		})
		// SQLite's LIKE ignores the case of ASCII letters. That is enough for an id, which has no accents.
		if !plain || !subject.objectID {
			subject = folded(literalText, "fold", subject)
		}
		if plain {
			return test(tree.OpLike, subject, pattern)
		}
	}
	return test(tree.OpGlob, subject, folded(literalText, "glob", pattern, escape, c.argument()))
}

// extreme returns the translator of GREATEST or LEAST.
func extreme(name, nativeName string) function {
	return function{2, many, func(t *translator, a []operand) operand {
		common := commonType(a)
		if slices.ContainsFunc(a, func(x operand) bool { return x.kind.temporal() }) {
			a = each(a, t.toTime)
			common = commonType(a)
		} else if common.kind == kindText && slices.ContainsFunc(a, func(x operand) bool { return x.kind != kindText && x.kind != kindNull }) {
			common = doubleType
		}
		a = each(a, func(x operand) operand { return convert(x, common) })
		if common.kind != kindText && common.kind != kindDecimal {
			return native(common, nativeName, a...)
		}
		var pairs []operand
		for _, x := range a {
			key := folded(literalText, "decimal_key", x)
			if common.kind == kindText {
				key = t.sortKey(x)
			}
			pairs = append(pairs, key, x)
		}
		return helper(common, name, pairs...)
	}}
}
