package parse

import (
	"strings"
	"unicode/utf8"

	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/diag"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// This file has the rules that only MariaDB's grammar uses.

// unsupported is syntax that is refused by name, under the token at which the parser stops.
var unsupported = map[string]string{
	"@": "a variable", ":=": "a variable", "?": "a parameter", "into": "SELECT INTO", "for": "FOR UPDATE", "lock": "LOCK IN SHARE MODE",
	"over": "a window function", "window": "a window function", "intersect": "INTERSECT", "except": "EXCEPT", "fetch": "FETCH",
	"procedure": "PROCEDURE", "sounds": "SOUNDS LIKE", "rollup": "WITH ROLLUP", "recursive": "WITH RECURSIVE", "against": "MATCH AGAINST",
}

func (p *parser) refuse(what string) *diag.Diagnostic {
	return p.errorf("%s is not supported in MariaDB's dialect", what)
}

func (p *parser) unexpectedInMariaDB(wanted string) *diag.Diagnostic {
	switch {
	case unsupported[p.key()] != "":
		return p.refuse(unsupported[p.key()])
	case p.isAny("->", "->>"):
		return p.errorf("MariaDB has no operator %s", p.key()).WithHint("Use JSON_EXTRACT or JSON_VALUE.")
	case p.done():
		return p.source.At(p.lastEnd(), "expected %s, but the text ends here", wanted)
	}
	return p.errorf("expected %s, but found %.60s", wanted, p.found())
}

func (p *parser) badMariaDBToken() *diag.Diagnostic {
	switch first, _ := utf8.DecodeRuneInString(p.found()); {
	case isExecutableComment(p.found()):
		return p.errorf("executable comments are not supported")
	case first == '/':
		return p.errorf("this comment is never closed")
	case strings.ContainsRune("'\"`", first):
		return p.errorf("this %c is never closed", first)
	case strings.ContainsRune("‘’“”\u00a0−", first):
		return p.errorf("unexpected character %q", first).
			WithHint("It may have come from a word processor or a web page: type the plain character in its place.")
	default:
		return p.errorf("unexpected character %q", first)
	}
}

// escapes are what follows a backslash. Any other character stands for itself. The backslash stays before % and _, for LIKE to see.
var escapes = map[byte]string{'b': "\b", 'n': "\n", 'r': "\r", 't': "\t", 'Z': "\x1a", '%': `\%`, '_': `\_`}

// unescape returns the value of a string.
func (p *parser) unescape(t token) string {
	var text strings.Builder
	for sql, i := p.source.SQL, t.start+1; i < t.end-1; i++ {
		isEscape := sql[i] == '\\'
		if isEscape || sql[i] == sql[t.start] {
			i++
		}
		switch {
		case isEscape && sql[i] == '0':
			panic(p.source.At(i-1, "a NUL character in a string is not supported"))
		case isEscape && escapes[sql[i]] != "":
			text.WriteString(escapes[sql[i]])
		default:
			text.WriteByte(sql[i])
		}
	}
	return text.String()
}

func (p *parser) mariaDBLiteral() *tree.Expr {
	switch from := p.offset(); {
	case p.kind() == tokenBlob:
		typed := p.typed(p.next())
		return p.blob(from, typed, typed[2:])
	case p.kind() == tokenString:
		var text strings.Builder
		for p.kind() == tokenString {
			text.WriteString(p.ident().Text)
		}
		return p.constant(from, value.String(text.String()))
	case p.isAny("true", "false"):
		e := p.constant(from, value.Bool(p.next().key == "true"))
		e.Text = e.Value.Text()
		return e
	case p.accept("interval"):
		amount := p.expr()
		return p.node(tree.Interval, from, p.word().Text, amount)
	case p.isAny("date", "timestamp") && p.peek(1).kind == tokenString:
		name, text := p.next().key, p.ident()
		return p.node(tree.Call, from, name, p.constant(text.From, value.String(text.Text)))
	case (p.isAny("x", "b", "n") || strings.HasPrefix(p.key(), "_")) && strings.HasPrefix(p.source.SQL[p.peek(0).end:], "'"):
		panic(p.refuse("a string with the prefix " + p.found()))
	}
	return nil
}

// mariaDBTest reads what follows IS.
func (p *parser) mariaDBTest(left *tree.Expr, caret int) *tree.Expr {
	op := "is "
	if p.accept("not") {
		op = "is not "
	}
	if !p.isAny("null", "unknown", "true", "false") {
		panic(p.unexpected("NULL, TRUE or FALSE"))
	}
	return p.operator(caret, op+strings.Replace(p.next().key, "unknown", "null", 1), left)
}

// quantified reads the ANY of = ANY, or the ALL of <> ALL, and its subquery.
func (p *parser) quantified(left *tree.Expr, op string, caret int) *tree.Expr {
	all := p.is("all")
	if all && op != "<>" || !all && op != "=" {
		panic(p.refuse(op + " " + strings.ToUpper(p.key())).WithHint("Compare with the subquery's MIN or MAX, or use EXISTS."))
	}
	p.next()
	e := p.subquery(caret, tree.OpIn, left)
	if all {
		return p.operator(caret, tree.OpNot, e)
	}
	return e
}

func (p *parser) mariaDBArguments(e *tree.Expr) []*tree.Expr {
	switch e.Text {
	case "cast", "convert":
		return p.conversion(e.Text)
	case "extract":
		unit := p.word()
		p.expect("from")
		return []*tree.Expr{unit, p.expr()}
	case "timestampdiff", "timestampadd":
		unit := p.word()
		p.expect(",")
		return append([]*tree.Expr{unit}, p.exprs()...)
	case "position":
		part := p.binding(levelBitOr)
		p.expect("in")
		return []*tree.Expr{part, p.expr()}
	case "trim":
		return p.trimArguments()
	}
	args := p.plainArguments(e)
	if e.Text == "group_concat" && p.accept("order") {
		p.expect("by")
		aggregateOf(e).OrderBy = p.orders()
	}
	if from := p.offset(); e.Text == "group_concat" && p.accept("separator") {
		args = append(args, p.operator(from, "separator", p.operand()))
	}
	return args
}

// conversion returns the value of a CAST or a CONVERT, its type, and any numbers that follow the type.
func (p *parser) conversion(function string) []*tree.Expr {
	args := []*tree.Expr{p.expr()}
	switch {
	case p.is("using"):
		panic(p.refuse("CONVERT with USING"))
	case function == "cast":
		p.expect("as")
	default:
		p.expect(",")
	}
	args = append(args, p.word())
	if p.acceptPhrase("integer", "int"); p.is("(") {
		args = append(args, bracketedList(p, p.wholeNumber)...)
	}
	return args
}

func (p *parser) wholeNumber() *tree.Expr {
	if !isDigits(p.found()) {
		panic(p.unexpected("a whole number"))
	}
	return p.number()
}

// groupKey reads a term of GROUP BY. MariaDB sorts its groups, so DESC is kept, as the operator "desc".
func (p *parser) groupKey() *tree.Expr {
	key := p.expr()
	if caret := p.offset(); p.acceptPhrase("asc", "desc") == "desc" {
		return p.operator(caret, "desc", key)
	}
	return key
}

// mariaDBName returns the name that MariaDB gives to the column of a selected value.
func mariaDBName(item tree.Item) string {
	const maxLength = 255
	e, name := item.Expr, item.Expr.Typed()
	switch {
	case item.Aliased:
		name = item.Name.Text
	case e.Kind == tree.Name:
		name = e.Path[len(e.Path)-1].Text
	case e.Kind == tree.Literal && e.Value.Kind() == value.KindText:
		name = e.Value.Text()
	case e.Kind == tree.Literal && e.Value.Kind() != value.KindBlob:
		if name = strings.Trim(name, "(+) \t\r\n"); mariaDB.wordLength(name) > 0 && !startsNumber(name) {
			name = strings.ToUpper(name)
		}
	}
	name = strings.TrimLeftFunc(name, func(r rune) bool { return r <= ' ' })
	return strings.ToValidUTF8(name[:min(len(name), maxLength)], "")
}

// mariaDBJoin reads the words of a join. It returns "" if there are none.
func (p *parser) mariaDBJoin() (join tree.Join, natural bool) {
	natural = p.accept("natural")
	switch {
	case !natural && p.accept(","):
		return tree.Comma, false
	case p.isAny("left", "right"):
		join = tree.Join(strings.ToUpper(p.next().key) + " JOIN")
		p.accept("outer")
		p.expect("join")
		return join, natural
	case p.acceptPhrase("join", "straight_join") != "":
	case p.acceptPhrase("inner", "cross") != "" || natural:
		p.expect("join")
	default:
		return "", false
	}
	return tree.Inner, natural
}

func (p *parser) mariaDBTable() *tree.Table {
	from := p.offset()
	t := &tree.Table{}
	switch {
	case p.startsSubquery() || p.is("(", "("):
		t.Query = bracketed(p, p.query)
	case p.is("("):
		panic(p.refuse("a join in parentheses"))
	default:
		if t.Path = []tree.Ident{p.name()}; p.accept(".") {
			t.Path = append(t.Path, p.name())
		}
		if name := t.Path[len(t.Path)-1]; p.is("(") && name.Is("json_table") {
			panic(p.refuse("the table function " + name.Text))
		}
		if t.Called = p.is("("); t.Called {
			t.Args = bracketedList(p, p.expr)
		}
	}
	if p.accept("as") || p.isName(p.peek(0)) && !p.is("full") || t.Query != nil {
		t.Alias = p.name()
	}
	if p.is("full") {
		panic(p.refuse("FULL JOIN"))
	}
	t.Span = p.span(from)
	return t
}
