package bind

import (
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// ksqlDB's TRANSFORM and FILTER apply lambdas, such as x => x + 1, to the elements of an ARRAY or a MAP.
// Each stands for a subquery over UNNEST, and is bound as that.

func isLambda(e *tree.Expr) bool { return e.Is(tree.Operator, "=>") }

// withoutLambdas rewrites a parsed call that has lambdas. A lambda's arguments are its parameters, and then its body.
func withoutLambdas(e *tree.Expr) *tree.Expr {
	container, lambda := e.Args[0], last(e.Args)
	params := lambda.Args[:max(len(lambda.Args)-1, 0)]
	isFilter := e.Text == "filter" && len(e.Args) == 2 && len(params) <= 2
	isTransform := e.Text == "transform" && len(e.Args) == 1+len(params) && len(params) <= 2 && isLambda(e.Args[1]) && len(e.Args[1].Args) == len(lambda.Args)
	if !isLambda(lambda) || isLambda(container) || !isFilter && !isTransform {
		panic(e.Errorf("%s cannot take these lambdas", e.Text).WithHint(
			"Write FILTER(a, x => test), TRANSFORM(a, x => value), FILTER(m, (k, v) => test) or TRANSFORM(m, (k, v) => key, (k, v) => value). " +
				"In place of REDUCE, write a subquery such as (SELECT sum(x) FROM UNNEST(a) AS t (x))."))
	}
	node := func(kind tree.Kind, text string, args ...*tree.Expr) *tree.Expr {
		return &tree.Expr{Span: e.Span, Kind: kind, Text: text, Args: args}
	}
	// list collects a value for each element. The inner query keeps the aggregate from belonging to the query around it.
	list := func(lambda, result, test *tree.Expr) *tree.Expr {
		each := &tree.Table{Span: e.Span, Path: []tree.Ident{tree.Named("unnest")}, Called: true, Args: []*tree.Expr{container}, Alias: tree.Named("#each")}
		for _, param := range lambda.Args[:len(params)] {
			each.Names = append(each.Names, param.Path[0])
		}
		column := node(tree.Name, "")
		column.Path = []tree.Ident{tree.Named("#result")}
		inner := &tree.Select{Span: e.Span, Items: []tree.Item{{Expr: result, Name: column.Path[0], Aliased: true}}, From: []*tree.Table{each}, Where: test}
		collected := node(tree.Subquery, "")
		collected.Query = tree.QueryOf(&tree.Select{
			Span: e.Span, Items: []tree.Item{{Expr: node(tree.Call, "collect_list", column)}}, From: []*tree.Table{{Span: e.Span, Query: tree.QueryOf(inner)}},
		})
		return collected
	}
	var lists []*tree.Expr
	for i, param := range params {
		if isFilter {
			lists = append(lists, list(lambda, param, last(lambda.Args)))
		} else {
			lists = append(lists, list(e.Args[1+i], last(e.Args[1+i].Args), nil))
		}
	}
	result := lists[0]
	if len(lists) == 2 {
		result = node(tree.Call, "as_map", lists...)
	}
	null := node(tree.Literal, "")
	return node(tree.Operator, tree.OpCase, node(tree.Operator, tree.OpIs, container, null), null, result)
}
