package bind

import (
	"cmp"
	"strings"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// UNNEST and EXPLODE become SQLite's json_each, whose values are then read with the types of the elements.

// jsonEachColumns are the columns of json_each and json_tree.
var jsonEachColumns = []catalog.Column{
	{Name: "key"}, {Name: "value"}, {Name: "type"}, {Name: "atom"}, {Name: "id"}, {Name: "parent"}, {Name: "fullkey"}, {Name: "path"},
	{Name: "json"}, {Name: "root"},
}

// jsonEachArguments is how many of the last columns hold the function's arguments.
const jsonEachArguments = 2

// elements is a use of json_each over an ARRAY or a MAP.
type elements struct {
	table *tree.Table
	// key is the index from zero, or the key in a MAP.
	key, element *tree.Expr
}

func elementsOf(container *tree.Expr) elements {
	if !isOf(container, value.JSON, value.Any, value.Text) || container.Type.Fields != nil {
		panic(container.Errorf("only an ARRAY or a MAP has elements, and this is of type %s", container.Type))
	}
	rows := &tree.Relation{Columns: jsonEachColumns, Function: "json_each"}
	read := func(name string) *tree.Expr { return rows.Read(indexOf(jsonEachColumns, name)) }
	each := elements{table: &tree.Table{Called: true, Args: []*tree.Expr{container}, Rows: rows}, key: read("key"), element: read("value")}
	if t := container.Type.Element; t != nil {
		each.element = readAs(*t, tree.NewCall(value.JSON, "json_of_each", read("value"), read("type")))
	}
	return each
}

// unnest binds UNNEST(container). It has a column for the element, or one for each field if the elements are STRUCTs.
// A MAP gives its key first, and WITH ORDINALITY adds the element's place from 1.
func (f *from) unnest(t, bound *tree.Table) *source {
	if len(t.Args) != 1 {
		panic(t.Errorf("%s takes one ARRAY or MAP", strings.ToUpper(t.Path[0].Text)))
	}
	container := f.expr(t.Args[0], f.in)
	each := elementsOf(container)
	bound.Args = each.table.Args
	s := &source{rows: each.table.Rows}
	add := func(name string, e *tree.Expr) {
		s.columns = append(s.columns, e.Type.Column(name))
		s.values = append(s.values, e)
	}
	fields := each.element.Type.Fields
	listed := len(t.Names)
	if t.Ordinality {
		listed--
	}
	switch {
	case container.Type.Keyed:
		add("key", typed(each.key, catalog.TypeOf(value.Text)))
		add("value", each.element)
	case fields != nil && (listed != 1 || len(fields) == 1):
		for _, field := range fields {
			add(field.Name, f.fields(each.element, []tree.Ident{tree.Named(field.Name)}))
		}
	default:
		add(cmp.Or(t.Alias.Text, "value"), each.element)
	}
	if t.Ordinality {
		if container.Type.Keyed {
			panic(t.Errorf("the entries of a MAP have no order, so WITH ORDINALITY needs an ARRAY"))
		}
		add("ordinality", operator(catalog.TypeOf(value.Integer), "+", each.key, integer(1)))
	}
	return s
}

// explode binds ksqlDB's EXPLODE(array) in a select list. Several such calls go through their arrays side by side,
// until the longest ends. So they share one json_each, which is added to the FROM, and each looks its element up by that one's index.
func (b *binder) explode(e *tree.Expr, in *scope) *tree.Expr {
	if in.exploded == nil || in.items != nil {
		panic(e.Errorf("EXPLODE can only be in the select list of a query that has a FROM").WithHint("Select it in a subquery, and test or group it outside that."))
	}
	if len(e.Args) != 1 || e.Args[0].Find(func(part *tree.Expr) bool { return part.Is(tree.Call, "explode") }) != nil {
		panic(e.Errorf("EXPLODE takes one ARRAY, which cannot come from another EXPLODE").WithHint("Put the inner one in a subquery."))
	}
	array := b.expr(e.Args[0], in)
	if array.Type.Keyed {
		panic(e.Errorf("EXPLODE takes an ARRAY").WithHint("For a MAP, write CROSS JOIN UNNEST(m) AS t (k, v)."))
	}
	each := elementsOf(array)
	if in.exploded.table == nil {
		*in.exploded = each
		each.table.Span, each.table.Join = e.Span, tree.Cross
		return each.element
	}
	// From the second call on, json_each goes over the first array padded with nulls.
	shared := in.exploded.table
	shared.Args = []*tree.Expr{tree.NewCall(value.JSON, "json_padded", shared.Args[0], b.repeat(array, array.Span))}
	return b.subscript(e, array, operator(catalog.TypeOf(value.Integer), "+", in.exploded.key, integer(1)))
}
