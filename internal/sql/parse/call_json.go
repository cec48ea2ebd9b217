package parse

import (
	"slices"
	"strings"

	"github.com/skysieve/skysieve/internal/sql/tree"
)

// hasJSONKeywords reports whether the arguments of a call are in the standard's form, as in JSON_VALUE(j, '$.a' RETURNING INTEGER).
// There a keyword directly follows a value, which it never does in SQLite's functions of the same names.
func (p *parser) hasJSONKeywords() bool {
	for i := p.at; i < p.closing[p.at-1]; i = max(i, p.closing[i]) + 1 {
		t, before := p.tokens[i], p.tokens[i-1]
		followsValue := before.key == ")" || before.key == "]" || before.key == "null" || before.key == "end" ||
			before.kind == tokenString || before.kind == tokenNumber || p.isName(before) && !wordsBeforeNames[before.key]
		if followsValue && slices.Contains([]string{"value", "returning", "on", "wrapper", ":"}, t.key) {
			return true
		}
	}
	return false
}

// jsonArguments returns the values, and then a Word for each clause, such as "null on error". The value of a DEFAULT follows its Word.
func (p *parser) jsonArguments() (args []*tree.Expr) {
	isObject := false
	for more := true; more; more = p.accept(",") {
		if after := p.peek(1); after.kind == tokenString || p.isName(after) && after.key != "value" {
			p.accept("key")
		}
		if args = append(args, p.expr()); p.acceptPhrase("value", ":") != "" {
			args, isObject = append(args, p.expr()), true
		}
	}
	if isObject && p.is(")") {
		return append(args, &tree.Expr{Kind: tree.Word, Text: "null on null"})
	}
	for !p.is(")") {
		args = append(args, p.jsonClause()...)
	}
	return args
}

func (p *parser) jsonClause() []*tree.Expr {
	from := p.offset()
	clause := func(words ...string) *tree.Expr { return p.node(tree.Word, from, strings.Join(words, " ")) }
	event := func() string { return p.expectPhrase("on empty", "on error", "on null") }
	switch {
	case p.accept("returning"):
		name, typ := p.castType()
		e := clause("returning", lower(name))
		e.Type = typ
		return []*tree.Expr{e}
	case p.accept("default"):
		fallback := p.expr()
		return []*tree.Expr{clause("default", event()), fallback}
	case p.isAny("with", "without"):
		kind := p.expectPhrase("without", "with conditional", "with unconditional", "with")
		p.accept("array")
		p.expect("wrapper")
		return []*tree.Expr{clause(strings.TrimSuffix(kind, " unconditional"), "array wrapper")}
	}
	behaviour := p.expectPhrase("null", "error", "absent", "true", "false", "unknown", "empty array", "empty object")
	return []*tree.Expr{clause(behaviour, event())}
}
