package function

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
)

// jsonPathRows are the functions of SQL/JSON that follow a path. Their clauses, such as NULL ON EMPTY, are words after the path.
var jsonPathRows = []row{
	{
		sig: "json_exists(json TEXT, PATH, clause?...)", gives: truth, call: following(existsAt),
		doc: "Whether a path leads to a value other than null. It takes TRUE, FALSE, UNKNOWN or ERROR ON ERROR.",
	},
	{
		sig: "json_value(json TEXT, PATH, clause?...)", gives: returned, call: following(scalarAt),
		doc: "The number, text or truth value at a path, as text. It takes RETURNING type, and NULL, ERROR or DEFAULT x ON EMPTY and ON ERROR.",
	},
	{
		sig: "json_query(json TEXT, PATH, clause?...)", gives: text, call: following(structureAt),
		doc: "The array or object at a path, as text. It takes WITH ARRAY WRAPPER, and NULL, ERROR, EMPTY ARRAY or EMPTY OBJECT ON EMPTY and ON ERROR.",
	},
	{sig: "extractjsonfield(json TEXT, PATH)", gives: text, call: try2(textAt), doc: "Whatever is at a path, as text, or NULL."},
}

// jsonPath is a path such as lax $.a[0]['b c'][*].
type jsonPath struct {
	// lax makes a missing value empty, and not an error.
	lax bool
	// steps are keys or indexes. many is set if one of them is the wildcard.
	steps []string
	many  bool
}

// wildcard is the step to every member. It is not valid UTF-8, so no key is the same.
const wildcard = "\xff"

var (
	jsonPaths = cache[jsonPath]{compile: compilePath}
	pathStart = regexp.MustCompile(`^\s*(?i:(lax|strict)\s+)?\$`)
	pathStep  = regexp.MustCompile(`^(?:(\.\*|\.?\[\*\])|\."([^"]*)"|\.?\[\s*(?:'([^']*)'|"([^"]*)"|(-?\d+))\s*\]|\.([^.\[]+))`)
)

func compilePath(text string) (p jsonPath, _ error) {
	invalid := fmt.Errorf("%.40q is not a path such as '$.a[0].b'", text)
	start := pathStart.FindStringSubmatch(text)
	if start == nil || len(text) > maxPatternBytes {
		return p, invalid
	}
	p.lax = strings.EqualFold(start[1], "lax")
	for rest := text[len(start[0]):]; rest != ""; {
		step := pathStep.FindStringSubmatch(rest)
		if step == nil {
			return p, invalid
		}
		key := strings.Join(step[2:], "")
		if step[1] != "" {
			key, p.many = wildcard, true
		}
		p.steps = append(p.steps, key)
		rest = rest[len(step[0]):]
	}
	return p, nil
}

var errNotJSON = errors.New("the text is not JSON")

// find returns the value at the path, which may not exist. With a wildcard it is an array of all that were found.
func (p jsonPath) find(text string) (gjson.Result, error) {
	if !gjson.Valid(text) {
		return gjson.Result{}, errNotJSON
	}
	found := []gjson.Result{gjson.Parse(text)}
	for _, step := range p.steps {
		var next []gjson.Result
		for _, parent := range found {
			next = append(next, children(parent, step)...)
		}
		found = next
	}
	if !p.many {
		return append(found, gjson.Result{})[0], nil
	}
	all := make(array, len(found))
	for i, member := range found {
		all[i].raw = member.Raw
	}
	return gjson.Parse(all.value().Text()), nil
}

// children returns the members to which a step leads. A negative index counts from the end.
func children(parent gjson.Result, step string) (members []gjson.Result) {
	if parent.Type != gjson.JSON {
		return nil
	}
	for key, member := range parent.ForEach {
		if step == wildcard || parent.IsArray() || key.Str == step {
			members = append(members, member)
		}
	}
	if step == wildcard || parent.IsObject() {
		return members
	}
	i, err := strconv.Atoi(step)
	if i < 0 {
		i += len(members)
	}
	if err != nil || i < 0 || i >= len(members) {
		return nil
	}
	return members[i : i+1]
}

func textAt(text string, path jsonPath) (string, error) {
	found, err := path.find(text)
	if err != nil || !found.Exists() {
		return "", errNull
	}
	return textOf(found), nil
}

// clauses are the arguments after a path.
type clauses []value.Value

// find returns the rest of the first clause that has some words, and the argument that follows it.
func (c clauses) find(words string) (rest string, next value.Value) {
	for i := 0; i < len(c); i++ {
		clause := c[i].Text()
		if strings.HasPrefix(clause, "default") && i+1 < len(c) {
			i++
		}
		if strings.Contains(clause, words) {
			return strings.TrimSpace(strings.Replace(clause, words, "", 1)), c[i]
		}
	}
	return "", value.Null
}

// outcomes has the results that a clause may ask for.
var outcomes = map[string]value.Value{
	"true": value.Int(1), "false": value.Int(0), "empty array": value.String("[]"), "empty object": value.String("{}"),
}

// on returns the result that is asked for "on empty" or "on error".
func (c clauses) on(event string, cause error) (value.Value, error) {
	action, next := c.find(event)
	switch action {
	case "error":
		return value.Null, cause
	case "default":
		return next, nil
	}
	return outcomes[action], nil
}

// returning returns the type that RETURNING names, or TEXT.
func (c clauses) returning() value.Type {
	name, _ := c.find("returning")
	name, _, _ = strings.Cut(name, "(")
	switch strings.TrimSpace(name) {
	case "int", "integer", "bigint", "smallint", "tinyint":
		return value.Integer
	case "double", "double precision", "float", "real":
		return value.Double
	case "decimal", "numeric":
		return value.Decimal
	case "boolean":
		return value.Boolean
	}
	return value.Text
}

func returned(args []Argument) catalog.Type {
	var words clauses
	for _, arg := range args[2:] {
		words = append(words, arg.known())
	}
	return catalog.TypeOf(words.returning())
}

// pathResult is what a path has led to.
type pathResult struct {
	gjson.Result
	clauses
	lax bool
	err error
}

// missing returns the result for a path that led to nothing of use.
func (r pathResult) missing(what string) (value.Value, error) {
	cause := fmt.Errorf("the path does not lead to %s", what)
	switch {
	case r.lax:
		return r.on("on empty", cause)
	case r.err != nil:
		cause = r.err
	}
	return r.on("on error", cause)
}

func following(interpret func(pathResult) (value.Value, error)) implementation {
	return func(args []value.Value) (value.Value, error) {
		return try2(func(text string, path jsonPath) (value.Value, error) {
			found, err := path.find(text)
			return interpret(pathResult{found, slices.Clone(args[2:]), path.lax, err})
		})(args)
	}
}

func existsAt(r pathResult) (value.Value, error) {
	if action, _ := r.find("on error"); action != "" && !r.lax && !r.Exists() {
		return r.missing("a value")
	}
	return value.Bool(r.Type != gjson.Null), nil
}

func scalarAt(r pathResult) (value.Value, error) {
	if r.Type == gjson.Null || r.Type == gjson.JSON {
		result, err := r.missing("a number, a text or a truth value")
		if err != nil {
			return result, err
		}
		return r.returning().Convert(result)
	}
	return r.returning().Convert(value.String(textOf(r.Result)))
}

func structureAt(r pathResult) (value.Value, error) {
	wrapper, _ := r.find("wrapper")
	isConditional := strings.HasPrefix(wrapper, "with conditional")
	wraps := strings.HasPrefix(wrapper, "with") && !strings.HasPrefix(wrapper, "without") && (!isConditional || !r.IsArray())
	switch {
	case r.Type != gjson.Null && wraps:
		return value.String("[" + compact(r.Raw) + "]"), nil
	case r.Type == gjson.JSON:
		return value.String(compact(r.Raw)), nil
	}
	return r.missing("an array or an object")
}
