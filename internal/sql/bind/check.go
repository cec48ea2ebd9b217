package bind

import (
	"cmp"
	"fmt"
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
	c := &checker{functions: functions, queries: map[*tree.Relation]*tree.Query{}, counted: map[*tree.Expr]bool{}, cautioned: map[*catalog.Column]bool{}}
	for _, t := range tree.Tables(q) {
		if t.Rows.With != nil {
			c.queries[t.Rows] = t.Rows.With.Query
		} else if t.Query != nil {
			c.queries[t.Rows] = t.Query
		}
	}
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

// spelling is a constant that a column is compared with.
type spelling struct {
	column   *catalog.Column
	constant *tree.Expr
}

func (c *checker) expr(e *tree.Expr) {
	c.checkDays(e)
	switch {
	case e.Kind == tree.Column:
		c.checkCaution(e)
	case e.Kind == tree.Call:
		c.checkID(e)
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
	for range len(c.queries) + 2 {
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

// compared looks at a test of whether a value equals some others.
func (c *checker) compared(test, subject *tree.Expr, others ...*tree.Expr) {
	column := c.source(subject).Column()
	if column == nil || column.Synonyms == nil && column.Elsewhere == nil {
		return
	}
	for _, other := range others {
		constant := c.source(other)
		if constant.Kind == tree.Literal && column.Synonyms != nil {
			c.spellings = append(c.spellings, spelling{column, constant.At(cmp.Or(other.Span, constant.Span, test.Span))})
		}
		if column.Elsewhere == nil || !isConstant(constant, value.KindInt) || !test.Is(tree.Operator, "=", tree.OpIn) {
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

// checkSynonyms warns of a column that is compared with only some of the texts which mean the same in it.
func (c *checker) checkSynonyms() {
	warned := map[*string]bool{}
	for _, s := range c.spellings {
		for _, synonyms := range s.column.Synonyms {
			isTested := tree.Named(s.constant.Value.Text()).Is
			if warned[&synonyms[0]] || !isConstant(s.constant, value.KindText) || !slices.ContainsFunc(synonyms, isTested) {
				continue
			}
			warned[&synonyms[0]] = true
			for _, synonym := range synonyms {
				isSame := func(other spelling) bool {
					return other.column.Name == s.column.Name && strings.EqualFold(other.constant.Value.Text(), synonym)
				}
				if !slices.ContainsFunc(c.spellings, isSame) {
					message := fmt.Sprintf("%s may also be '%s', which means the same as %s", s.column.Name, synonym, describe(s.constant))
					c.warn(s.constant.Span, message, "Write "+s.column.Name+" "+among(synonyms)+".")
				}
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

// checkID warns if a function that takes an id is given a column that cannot be one.
func (c *checker) checkID(call *tree.Expr) {
	if len(call.Args) != 1 || call.Args[0].Kind != tree.Column || !isReal(call.Args[0]) && !isText(call.Args[0]) {
		return
	}
	if f := c.function(call); f != nil && f.NotAnID != nil {
		c.warn(call.Args[0].Span, f.NotAnID.Message, f.NotAnID.Hint)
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
