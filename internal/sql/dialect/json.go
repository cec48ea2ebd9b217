package dialect

import (
	"strings"

	"github.com/skysieve/skysieve/internal/sql/dialect/mariadb"
)

var jsonFunctions = map[string]function{
	"json_extract": {2, many, func(t *translator, a []operand) operand {
		x := t.atPaths(textType(a[0].collation), "json_extract", a, 1)
		x.form = extracted
		return x
	}},
	"json_value": jsonText("json_value", 2), "json_query": jsonText("json_query", 2), "json_keys": jsonText("json_keys", 1),
	"json_length":        jsonInteger("json_length", 1, 2, 1),
	"json_exists":        jsonInteger("json_exists", 2, 2, 1),
	"json_valid":         jsonInteger("json_valid", 1, 1, 1),
	"json_contains":      jsonInteger("json_contains", 2, 3, 2),
	"json_contains_path": {3, many, (*translator).containsPath},
	"json_type":          unary(func(x operand) operand { return helper(literalText, "json_type", toText(x)) }),
	"json_unquote": unary(func(x operand) operand {
		return helper(textType(collation{mariadb.Cased, ofLiteral}), "json_unquote", toText(x))
	}),
}

func jsonText(name string, least int) function {
	return function{least, 2, func(t *translator, a []operand) operand { return t.atPaths(textType(a[0].collation), name, a, 1) }}
}

func jsonInteger(name string, least, most, firstPath int) function {
	return function{least, most, func(t *translator, a []operand) operand { return t.atPaths(integerType, name, a, firstPath) }}
}

// atPaths calls a helper whose last arguments are paths, and checks those that are constant.
func (t *translator) atPaths(result typ, name string, a []operand, firstPath int) operand {
	for _, path := range a[firstPath:] {
		if path.constant == nil || path.constant.IsNull() {
			continue
		}
		if err := mariadb.CheckPath(path.constant.Text()); err != nil {
			panic(path.pos.Errorf("%v", err))
		}
		if strings.Contains(path.constant.Text(), "*") && name != "json_extract" && name != "json_exists" {
			panic(path.pos.Errorf("* in a path is not supported in %s", strings.ToUpper(name)))
		}
	}
	return helper(result, name, each(a, toText)...)
}

func (t *translator) containsPath(a []operand) operand {
	var choose string
	if a[1].constant != nil {
		choose = map[string]string{"one": "max", "all": "min"}[strings.ToLower(a[1].constant.Text())]
	}
	if choose == "" {
		panic(a[1].pos.Errorf("expected 'one' or 'all'"))
	}
	tests := each(a[2:], func(path operand) operand { return t.atPaths(integerType, "json_exists", []operand{a[0], path}, 1) })
	if len(tests) == 1 {
		return tests[0]
	}
	return native(integerType, choose, tests...)
}
