package dialect

import (
	"strings"

	"github.com/skysieve/skysieve/internal/sql/dialect/mariadb"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

var textFunctions = map[string]function{
	"upper": editing("upper", "s"), "ucase": editing("upper", "s"), "lower": editing("lower", "s"), "lcase": editing("lower", "s"),
	"left": editing("left", "si"), "right": editing("right", "si"), "reverse": editing("reverse", "s"),
	"substring": editing("substring", "si[i"), "substr": editing("substring", "si[i"), "mid": editing("substring", "si[i"),
	"substring_index": editing("substring_index", "ssi"), "insert": editing("insert", "siis"), "repeat": editing("repeat", "si"),
	"lpad": editing("lpad", "si[s"), "rpad": editing("rpad", "si[s"), "trim": editing("trim", "sss"),
	"ltrim": nativeText("ltrim"), "rtrim": nativeText("rtrim"), "replace": editing("replace", "sss"),

	"length": measuring("octet_length"), "octet_length": measuring("octet_length"),
	"char_length": measuring("length"), "character_length": measuring("length"), "ascii": measuring(mariadb.Prefix + "ascii"),

	"locate": {2, 3, locate}, "position": {2, 2, locate},
	"instr":       {2, 2, func(t *translator, a []operand) operand { return locate(t, []operand{a[1], a[0]}) }},
	"strcmp":      collating("strcmp"),
	"find_in_set": collating("find"),
	"field":       {2, many, (*translator).field},
	"elt":         {2, many, element},

	"concat": {1, many, concat},
	"concat_ws": {2, many, func(_ *translator, a []operand) operand {
		return helper(textType(collationOf(a...)), "concat_ws", each(a, toText)...)
	}},
	"space":  unary(func(n operand) operand { return helper(literalText, "repeat", literal(" "), toInteger(n)) }),
	"format": binary(func(x, n operand) operand { return helper(literalText, "format", toNumber(x), toInteger(n)) }),

	"regexp_instr":   regexpFunction("regexp_instr", 2, false),
	"regexp_substr":  regexpFunction("regexp_substr", 2, true),
	"regexp_replace": regexpFunction("regexp_replace", 3, true),
}

// editing is a helper that returns text. params has s for a string and i for an integer; those after [ may be left out.
func editing(name, params string) function {
	required, optional, _ := strings.Cut(params, "[")
	params = required + optional
	return function{len(required), len(params), func(_ *translator, a []operand) operand {
		for i := range a {
			if params[i] == 'i' {
				a[i] = toInteger(a[i])
			} else {
				a[i] = toText(a[i])
			}
		}
		return helper(textType(collationOf(a...)), name, a...)
	}}
}

func nativeText(name string) function {
	return unary(func(x operand) operand { return native(textType(x.collation), name, toText(x)) })
}

func measuring(name string) function {
	return unary(func(x operand) operand { return native(integerType, name, toText(x)) })
}

func collating(name string) function {
	return binary(func(x, y operand) operand {
		return helper(integerType, name, toText(x), toText(y), collationOf(x, y).argument())
	})
}

func concat(_ *translator, a []operand) operand {
	result := textType(collationOf(a...))
	joined := toText(a[0])
	for _, x := range a[1:] {
		joined = apply(result, "||", joined, toText(x))
	}
	return operand{expr: joined.expr, typ: result}
}

func locate(_ *translator, a []operand) operand {
	args := []operand{toText(a[0]), toText(a[1]), collationOf(a[:2]...).argument()}
	return helper(integerType, "locate", append(args, each(a[2:], toInteger)...)...)
}

func (t *translator) field(a []operand) operand {
	as := a[0].kind
	for _, x := range a {
		if x.kind.temporal() {
			panic(x.pos.Errorf("FIELD of dates is not supported").WithHint("Use CASE."))
		} else if as == kindText != (x.kind == kindText) && x.kind != kindNull {
			as = kindDouble
		}
		as = comparedAs(as, x.kind)
	}
	keys := t.keys(as, a...)
	args := []operand{keys[0]}
	for i, key := range keys[1:] {
		args = append(args, key, whole(i+1))
	}
	return apply(integerType, tree.OpCaseOf, append(args, whole(0))...)
}

func element(_ *translator, a []operand) operand {
	args := []operand{toInteger(a[0])}
	for i, x := range a[1:] {
		args = append(args, whole(i+1), toText(x))
	}
	return apply(textType(collationOf(a[1:]...)), tree.OpCaseOf, append(args, null)...)
}

// regexpFunction takes a text and a pattern first. A constant pattern is checked now, not at each alert.
func regexpFunction(name string, arity int, givesText bool) function {
	return function{arity, arity, func(t *translator, a []operand) operand {
		c, result := collationOf(a...), integerType
		if pattern := toText(a[1]).constant; pattern != nil {
			if _, err := c.rule.Regexp(pattern.Text(), 0); err != nil {
				panic(a[1].pos.Errorf("this regular expression is not supported: %.200s", strings.Replace(err.Error(), "(?i)", "", 1)).
					WithHint("The syntax is RE2's, which has no back-references or look-around."))
			}
		}
		if givesText {
			result = textType(c)
		}
		return helper(result, name, append(each(a, toText), c.argument())...)
	}}
}
