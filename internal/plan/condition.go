package plan

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/sqlc-dev/meyer/ast"

	"github.com/skysieve/skysieve/internal/catalog"
	"github.com/skysieve/skysieve/internal/prune"
	"github.com/skysieve/skysieve/internal/value"
)

// mostNodes bounds a condition. Testing it is outside the query's time limit, so what is past this is left to SQLite.
const mostNodes = 300

// deriver finds what every alert that a query matches must satisfy.
type deriver struct {
	*planner
	from  []*ast.TableRef
	nodes int
}

// derive looks only at the outermost SELECT, whose WHERE every result has passed.
func (p *planner) derive(stmt *ast.SelectStmt) *prune.Node {
	core, ok := stmt.Cores[0].(*ast.SelectQuery)
	if !ok || len(stmt.Cores) > 1 {
		return nil
	}
	d := &deriver{planner: p, from: core.From}
	var conditions []*prune.Node
	for _, ref := range core.From {
		if ref.Join != nil && ref.Join.Type&ast.JoinRight != 0 {
			return nil // any table may then be absent
		}
		if table := p.streamTable(ref); table != nil && table != p.Stream.Tables[0] && !isOptional(ref) {
			conditions = append(conditions, prune.HasRows(p.Stream.Table(table.Name)))
		}
	}
	// The cuts go first: they are cheaper than a look-up, which is not made if they leave nothing.
	return prune.And(append([]*prune.Node{d.condition(core.Where, false)}, conditions...)...)
}

func isOptional(ref *ast.TableRef) bool { return ref.Join != nil && ref.Join.Type&ast.JoinLeft != 0 }

var (
	comparisons = map[ast.Operator]prune.Op{
		ast.OpEq: prune.Equal, ast.OpNe: prune.Unequal, ast.OpLt: prune.Less, ast.OpLe: prune.AtMost, ast.OpGt: prune.Greater, ast.OpGe: prune.AtLeast,
	}
	arithmetic = map[ast.Operator]prune.Op{
		ast.OpAdd: prune.Add, ast.OpSub: prune.Subtract, ast.OpMul: prune.Multiply, ast.OpDiv: prune.Divide, ast.OpMod: prune.Remainder,
	}
)

// condition returns where e may be true or, with not, where it may be false. NULL is neither.
func (d *deriver) condition(e ast.Expr, not bool) *prune.Node {
	if d.nodes++; e == nil || d.nodes > mostNodes {
		return nil
	}
	switch e := e.(type) {
	case *ast.ParenExpr:
		return d.condition(e.X, not)
	case *ast.UnaryExpr:
		if e.Op == ast.OpNot {
			return d.condition(e.X, !not)
		}
	case *ast.BinaryExpr:
		if e.Op == ast.OpAnd || e.Op == ast.OpOr {
			return junction((e.Op == ast.OpAnd) != not, d.condition(e.X, not), d.condition(e.Y, not))
		} else if op, ok := comparisons[e.Op]; ok {
			return compare(op, d.value(e.X), d.value(e.Y), not)
		}
	case *ast.BetweenExpr:
		x, not := d.value(e.X), not != e.Not
		return junction(!not, compare(prune.AtLeast, x, d.value(e.Lo), not), compare(prune.AtMost, x, d.value(e.Hi), not))
	case *ast.InExpr:
		return d.in(e, not != e.Not)
	case *ast.LikeExpr:
		if pattern, ok := e.Y.(*ast.Literal); ok && pattern.Kind == ast.LitString && e.Escape == nil && strings.EqualFold(e.Op.Name, "like") {
			return prune.Like(d.value(e.X), pattern.Value, not != e.Not)
		}
		return nil
	case *ast.NullCheckExpr:
		return prune.Null(d.value(e.X), not != (e.Test != ast.TestIsNull))
	case *ast.IsExpr:
		if null, ok := e.Y.(*ast.Literal); ok && null.Kind == ast.LitNull && !e.Distinct {
			return prune.Null(d.value(e.X), not != e.Not)
		}
		return nil
	}
	return compare(prune.Unequal, d.value(e), prune.Constant(value.Int(0)), not)
}

func junction(all bool, conditions ...*prune.Node) *prune.Node {
	if all {
		return prune.And(conditions...)
	}
	return prune.Or(conditions...)
}

func compare(op prune.Op, x, y *prune.Node, not bool) *prune.Node {
	if not {
		op = prune.Opposite[op]
	}
	return prune.Compare(op, x, y)
}

func (d *deriver) in(e *ast.InExpr, not bool) *prune.Node {
	// x is worked out for each item, so each is charged for all of it.
	var items []*prune.Node
	for _, item := range e.List {
		items = append(items, compare(prune.Equal, d.value(e.X), d.value(item), not))
	}
	return junction(not, items...)
}

// plainDecimal has so few digits that every way of reading it gives the same float.
var plainDecimal = regexp.MustCompile(`^\d{0,9}\.\d{0,6}$|^\d?\.\d{0,14}$|^\d{1,6}(\.\d{0,6})?[eE][+-]?\d$`)

func (d *deriver) value(e ast.Expr) *prune.Node {
	if d.nodes++; d.nodes > mostNodes {
		return nil
	}
	switch e := e.(type) {
	case *ast.ParenExpr:
		return d.value(e.X)
	case *ast.Literal:
		if i, err := strconv.ParseInt(e.Raw, 10, 64); err == nil {
			return prune.Constant(value.Int(i))
		} else if f, err := strconv.ParseFloat(e.Raw, 64); err == nil && plainDecimal.MatchString(e.Raw) {
			return prune.Constant(value.Real(f))
		} else if e.Kind == ast.LitString {
			return prune.Constant(value.String(e.Value))
		}
	case *ast.Ident:
		return d.column(nil, e)
	case *ast.QualifiedRef:
		if len(e.Parts) == 2 {
			return d.column(e.Parts[0], e.Parts[1])
		}
	case *ast.UnaryExpr:
		if e.Op == ast.OpMinus {
			return prune.Negative(d.value(e.X))
		}
	case *ast.BinaryExpr:
		if op, ok := arithmetic[e.Op]; ok {
			return prune.Arithmetic(op, d.value(e.X), d.value(e.Y))
		}
	case *ast.FuncCall:
		return d.call(e)
	}
	return nil
}

func (d *deriver) call(e *ast.FuncCall) *prune.Node {
	args := make([]*prune.Node, len(e.Args))
	for i, arg := range e.Args {
		args[i] = d.value(arg)
	}
	f := d.Stream.Function(e.Name.Name)
	if op := prune.Op(f.Name); (op == prune.Abs || op == prune.Sqrt) && len(args) == 1 {
		return prune.Arithmetic(op, args...)
	}
	return prune.Call(f, args...)
}

// column resolves a name only if it can be nothing but one column of one table that every result has a row of.
func (d *deriver) column(qualifier, name *ast.Ident) (found *prune.Node) {
	holders := 0
	for _, ref := range d.from {
		alias, table := ref.Alias, d.streamTable(ref)
		if alias == nil && ref.Name != nil {
			alias = ref.Name.Name
		}
		if qualifier != nil && alias != nil && ref.List == nil && !strings.EqualFold(alias.Name, qualifier.Name) {
			continue
		}
		if table == nil {
			return nil // its columns are not known here
		}
		if i := table.Column(name.Name); i >= 0 {
			if holders++; !isOptional(ref) {
				found = prune.Column(d.Stream, catalog.Ref{Table: d.Stream.Table(table.Name), Column: i})
			}
		}
	}
	if holders != 1 {
		return nil
	}
	return found
}
