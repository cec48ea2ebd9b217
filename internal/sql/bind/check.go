package bind

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/diag"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// Check looks in a bound query, of any dialect, for the slips that the marks on its columns and functions show.
// It returns warnings, or an error if the query could never match. The error is a *diag.Diagnostic.
func Check(q *tree.Query, functions []*catalog.Function) (_ []*diag.Diagnostic, err error) {
	defer diag.Catch(&err)
	c := &checker{functions: functions, queries: tree.QueriesRead(q), counted: map[*tree.Expr]bool{}, cautioned: map[*catalog.Column]bool{}}
	tree.Walk(q, func(n tree.Node) bool {
		if e, ok := n.(*tree.Expr); ok {
			c.expr(e)
		}
		return true
	})
	c.checkSynonyms()
	return c.sorted(), nil
}

type checker struct {
	warnings
	functions []*catalog.Function
	// queries has the query of each subquery in a FROM, and of each use of a WITH table.
	queries map[*tree.Relation]*tree.Query
	// counted has the sums that have been looked at as parts of a larger expression.
	counted   map[*tree.Expr]bool
	cautioned map[*catalog.Column]bool
	// spellings has the comparisons of constants with columns that have Synonyms.
	spellings []spelling
}

// spelling is one of a column's Synonyms that the column is compared with.
type spelling struct {
	at       tree.Span
	column   *catalog.Column
	text     string
	isQuoted bool
}

func (c *checker) expr(e *tree.Expr) {
	c.checkDays(e)
	switch {
	case e.Kind == tree.Column:
		c.checkCaution(e)
	case e.Is(tree.Operator, tree.OpLike, tree.OpGlob):
		c.compared(e, e.Args[0], e.Args[1])
	case e.Kind == tree.Call:
		c.checkArguments(e)
	case e.Is(tree.Operator, tree.OpIs) && e.Args[1].IsNull():
		c.checkAbsentID(e.Args[0])
	case e.Is(tree.Operator, "=", "<>", tree.OpIs):
		c.compared(e, e.Args[0], e.Args[1])
		c.compared(e, e.Args[1], e.Args[0])
	case e.Is(tree.Operator, tree.OpIn):
		c.compared(e, e.Args[0], e.Args[1:]...)
	case e.Is(tree.Operator, tree.OpCaseOf):
		for i := 1; i < len(e.Args)-1; i += 2 {
			c.compared(e, e.Args[0], e.Args[i])
		}
	}
}

// function returns the function that a Call calls, or nil.
func (c *checker) function(call *tree.Expr) *catalog.Function {
	return (&catalog.Stream{Functions: c.functions}).Function(call.Text)
}

// source follows a column of a subquery to the expression that is selected there. It also looks through a collation.
func (c *checker) source(e *tree.Expr) *tree.Expr {
	const maxSteps = 100
	for range maxSteps {
		if q := c.queries[e.Relation]; q != nil && e.Kind == tree.Column {
			e = q.Arms[0].Items[e.Index].Expr
		} else if e.Is(tree.Operator, tree.OpCollate, tree.OpPlus) || e.Kind == tree.Call && len(e.Args) > 0 && c.folds(e) {
			e = e.Args[0]
		} else {
			break
		}
	}
	return e
}

func (c *checker) folds(call *tree.Expr) bool {
	f := c.function(call)
	return f != nil && f.Folds
}

// tidiesText matches the names of the functions that change letter case or trim, with the prefix of any dialect.
var tidiesText = regexp.MustCompile(`(^|_)(lower|upper|[lu]case|[lr]?trim)$`)

// compared looks at a test of whether a value equals some others.
func (c *checker) compared(test, subject *tree.Expr, others ...*tree.Expr) {
	inner, isLoose := c.source(subject), test.Is(tree.Operator, tree.OpLike, tree.OpGlob)
	for inner.Kind == tree.Call && len(inner.Args) > 0 && tidiesText.MatchString(inner.Text) {
		inner, isLoose = c.source(inner.Args[0]), true
	}
	column := inner.Column()
	if column == nil || column.Synonyms == nil && column.Elsewhere == nil {
		return
	}
	for _, other := range others {
		constant := c.source(other)
		for _, synonym := range slices.Concat(column.Synonyms...) {
			typed := constant.Value.Text()
			if constant.Kind == tree.Literal && (c.folded(synonym, subject) == typed || isLoose && strings.EqualFold(strings.Trim(typed, "%*"), synonym)) {
				at := cmp.Or(other.Span, constant.Span, test.Span)
				c.spellings = append(c.spellings, spelling{at, column, synonym, isConstant(constant, value.KindText)})
			}
		}
		if column.Elsewhere == nil || isLoose || !isConstant(constant, value.KindInt) || !test.Is(tree.Operator, "=", tree.OpIn) {
			continue
		}
		number := constant.Value.Int()
		rows, isElsewhere := column.Elsewhere(number)
		if !isElsewhere {
			continue
		}
		problem := other.Errorf("%s is never %d: its rows are in %s", column.Name, number, rows.Table).
			WithHint("Join %s, and test %s = %d.", rows.Table, rows.Column, number)
		if subject.Column() == nil || subject.Relation.Stored == nil || other.Kind != tree.Literal {
			c.add(problem) // Other rows may have been combined with the table's.
			continue
		}
		panic(problem)
	}
}

// folded returns a text as a comparison would see it in the place of the subject's column. MariaDB's collations fold both sides.
func (c *checker) folded(text string, subject *tree.Expr) string {
	if subject.Kind != tree.Call || !c.folds(subject) {
		return text
	}
	args := []value.Value{value.String(text)}
	for _, option := range subject.Args[1:] {
		args = append(args, option.Value)
	}
	key, _ := c.function(subject).Call(args)
	return key.Text()
}

// checkSynonyms warns of a column that is compared with only some of the texts which mean the same in it.
func (c *checker) checkSynonyms() {
	type use struct{ column, text string }
	isCovered := map[use]bool{}
	for _, s := range c.spellings {
		isCovered[use{s.column.Name, s.text}] = true
	}
	for _, s := range c.spellings {
		synonyms := s.column.Synonyms[slices.IndexFunc(s.column.Synonyms, func(set []string) bool { return slices.Contains(set, s.text) })]
		for _, synonym := range synonyms {
			if missing := (use{s.column.Name, synonym}); s.isQuoted && !isCovered[missing] {
				isCovered[missing] = true
				message := fmt.Sprintf("%s may also be '%s', which means the same as '%s'", s.column.Name, synonym, s.text)
				c.warn(s.at, message, "Write "+s.column.Name+" "+among(synonyms)+".")
			}
		}
	}
}

func among(texts []string) string { return "IN ('" + strings.Join(texts, "', '") + "')" }

// checkAbsentID looks at a value that is tested for NULL. It warns if that is an id which is 0 where there is none.
func (c *checker) checkAbsentID(tested *tree.Expr) {
	column := c.source(tested).Column()
	if column == nil || !column.ZeroIfAbsent {
		return
	}
	hint := "To cover both, compare coalesce(" + column.Name + ", 0) with 0."
	if column.PresenceTest != "" {
		test := column.PresenceTest + "(" + column.Name + ")"
		hint = "Write " + test + ", or NOT " + test + ". It is false for both 0 and NULL."
	}
	c.warn(tested.Span, column.Name+" is 0, and not NULL, where there is none", hint)
}

// checkArguments warns of a constant that is no number where a function needs one, and of a column that cannot be the id which it needs.
func (c *checker) checkArguments(call *tree.Expr) {
	f := c.function(call)
	if f == nil {
		return
	}
	for _, arg := range call.Args {
		_, spellsNumber := numberIn(arg)
		switch {
		case f.NotAnID != nil && arg.Kind == tree.Column && (isReal(arg) || isText(arg)):
			c.warn(arg.Span, f.NotAnID.Message, f.NotAnID.Hint)
		case f.Numeric && f.NotAnID == nil && isConstant(arg, value.KindText) && !spellsNumber:
			c.warn(cmp.Or(arg.Span, call.Span), "this is not a number, so "+f.Name+"() always gives NULL", "Give a number. "+f.Doc)
		}
	}
}

// checkCaution warns of a column of a user's file that the query names, and could mistake for another.
func (c *checker) checkCaution(e *tree.Expr) {
	table := e.Relation.Stored
	if table == nil || table.Call == nil || c.cautioned[e.Column()] || strings.HasSuffix(e.Typed(), "*") {
		return
	}
	if caution, ok := table.Call.Cautions[e.Index]; ok {
		c.cautioned[e.Column()] = true
		c.warn(e.Span, caution.Message, caution.Hint)
	}
}
