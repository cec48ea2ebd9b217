package plan

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/meyer/ast"

	"github.com/skysieve/skysieve/internal/diag"
	"github.com/skysieve/skysieve/internal/value"
)

// maxWarnings keeps a generated query from burying its reader.
const maxWarnings = 20

func (p *planner) warn(at ast.Node, message, hint string) {
	if len(p.Warnings) < maxWarnings {
		p.Warnings = append(p.Warnings, p.at(at, "%s", message).WithHint("%s", hint))
	}
}

// checkExpressions refuses what would make a result depend on more than its alert,
// and warns where SQLite quietly does something other than what a newcomer expects.
func (p *planner) checkExpressions(stmt *ast.SelectStmt) (problem *diag.Diagnostic) {
	find(stmt, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.FuncCall:
			problem = p.checkCall(n)
		case *ast.BindParam:
			problem = p.at(n, "a filter takes no parameters: write the value in place of %s", n.Raw)
		case *ast.BinaryExpr:
			p.checkOperator(n)
		}
		return problem != nil
	})
	return problem
}

func (p *planner) checkCall(call *ast.FuncCall) *diag.Diagnostic {
	name := strings.ToLower(call.Name.Name)
	switch {
	case name == "random" || name == "randomblob" || name == "rand":
		return p.at(call, "%s() is not allowed: a repeated alert must give the same result", name).
			WithHint("To take a sample, test an id, as in candid %% 100 = 0.")
	case p.Stream.Function(name) == nil:
		var known []string
		for _, f := range p.Stream.Functions {
			if !f.Hidden {
				known = append(known, f.Name)
			}
		}
		return p.at(call, "no such function: %.100s", call.Name.Name).Suggest(name, known)
	case name == "log" && len(call.Args) == 1:
		p.warn(call, "log with one argument is to base 10 in SQLite, but natural in MariaDB and Python", "Write log10(x) or ln(x) to say which you mean.")
	case slices.Contains(dateFunctions, name):
		for _, arg := range call.Args {
			if text, ok := arg.(*ast.Literal); ok && (strings.EqualFold(text.Value, "localtime") || strings.EqualFold(text.Value, "utc")) {
				return p.at(arg, "%s would depend on the worker's time zone", text.Raw).WithHint("Times are in UTC. Give an offset instead, such as '-7 hours'.")
			}
		}
	}
	return nil
}

func (p *planner) checkOperator(e *ast.BinaryExpr) {
	isNull := func(x ast.Expr) bool { l, ok := x.(*ast.Literal); return ok && l.Kind == ast.LitNull }
	switch {
	case len(p.Warnings) == maxWarnings:
	case e.Op == ast.OpDiv && isWhole(p.typeOf(e.Y, 0)) && isWhole(p.typeOf(e.X, 0)):
		p.warn(e, "integer division: both sides are whole numbers, so the fraction is dropped (3/2 is 1)",
			"To keep it, write 1.0 * "+shorten(p.text(e)))
	case e.Op == ast.OpMod && (isReal(p.typeOf(e.Y, 0)) || isReal(p.typeOf(e.X, 0))):
		p.warn(e, "% drops the fraction of both sides (5.5 % 2 is 1)", "To keep it, write mod(x, y).")
	case (e.Op == ast.OpEq || e.Op == ast.OpNe) && (isNull(e.X) || isNull(e.Y)):
		p.warn(e, "a comparison with NULL is never true", "Write IS NULL or IS NOT NULL.")
	}
}

func shorten(text string) string {
	if len(text) > 60 || strings.Contains(text, "\n") {
		return "x / y"
	}
	return text
}

func isWhole(t value.Type) bool { return t == value.Integer || t == value.Boolean }
func isReal(t value.Type) bool  { return t == value.Float || t == value.Double }

func isScalarMinMax(call *ast.FuncCall) bool {
	return len(call.Args) > 1 && (strings.EqualFold(call.Name.Name, "min") || strings.EqualFold(call.Name.Name, "max"))
}

// typeOf says what an expression gives, or Any. It goes by column names alone, without
// scopes, which is enough for what it serves: warnings, and how a result is printed.
func (p *planner) typeOf(e ast.Expr, aliases int) value.Type {
	if name := columnName(e); name != nil {
		for _, table := range p.tables {
			if i := table.Column(name.Name); i >= 0 {
				return table.Columns[i].Type
			}
		}
		const mostAliases = 2 // followed in a row; each may fan out
		if aliased := p.aliases[strings.ToLower(name.Name)]; aliased != nil && aliases < mostAliases && aliased.End()-aliased.Pos() < 400 {
			return p.typeOf(aliased, aliases+1)
		}
		return value.Any
	}
	switch e := e.(type) {
	case *ast.Literal:
		return map[ast.LiteralKind]value.Type{ast.LitInteger: value.Integer, ast.LitFloat: value.Double, ast.LitString: value.Text}[e.Kind]
	case *ast.ParenExpr:
		return p.typeOf(e.X, aliases)
	case *ast.UnaryExpr:
		if e.Op == ast.OpMinus || e.Op == ast.OpPlus {
			return numeric(p.typeOf(e.X, aliases))
		}
		return value.Integer
	case *ast.BinaryExpr:
		return p.typeOfOperator(e, aliases)
	case *ast.CastExpr:
		if e.Type != nil && strings.Contains(strings.ToUpper(e.Type.Name), "INT") {
			return value.Integer
		}
	case *ast.SubqueryExpr:
		if core, ok := e.Select.Cores[0].(*ast.SelectQuery); ok && len(e.Select.Cores) == 1 {
			return p.typeOf(core.Columns[0].Expr, aliases)
		}
	case *ast.CaseExpr:
		results := []ast.Expr{e.Else}
		for _, when := range e.Whens {
			results = append(results, when.Then)
		}
		return p.commonType(results, aliases)
	case *ast.FuncCall:
		return p.typeOfCall(e, aliases)
	}
	return value.Any
}

// numeric is the type that a value has after arithmetic that leaves its digits alone.
func numeric(t value.Type) value.Type {
	switch {
	case isWhole(t):
		return value.Integer
	case isReal(t):
		return t
	}
	return value.Any
}

func (p *planner) typeOfOperator(e *ast.BinaryExpr, aliases int) value.Type {
	switch e.Op {
	case ast.OpAdd, ast.OpSub, ast.OpMul, ast.OpDiv, ast.OpMod:
		x, y := p.typeOf(e.X, aliases), p.typeOf(e.Y, aliases)
		switch {
		case isWhole(x) && isWhole(y):
			return value.Integer
		case isReal(x) || isReal(y):
			return value.Double
		}
		return value.Any
	case ast.OpConcat:
		return value.Text
	case ast.OpPtr:
		return value.JSON
	case ast.OpPtr2:
		return value.Any
	}
	return value.Integer
}

func (p *planner) typeOfCall(call *ast.FuncCall, aliases int) value.Type {
	f := p.Stream.Function(call.Name.Name)
	if f == nil || len(call.Args) == 0 && f.Returns == value.Any {
		return value.Any
	}
	switch f.Name {
	case "min", "max", "coalesce", "ifnull":
		return p.commonType(call.Args, aliases)
	case "iif", "if":
		return p.commonType(call.Args[1:], aliases)
	case "nullif", "lag", "lead", "first_value", "last_value", "nth_value":
		return p.typeOf(call.Args[0], aliases)
	case "abs":
		return numeric(p.typeOf(call.Args[0], aliases))
	case "sum":
		if isWhole(p.typeOf(call.Args[0], aliases)) {
			return value.Integer
		}
	}
	if f.Returns == value.Boolean {
		return value.Integer // as every computed truth value is
	}
	return f.Returns
}

// commonType is the type of whichever of the expressions is chosen. Absent and NULL ones do not count.
func (p *planner) commonType(choices []ast.Expr, aliases int) value.Type {
	var common value.Type
	for _, e := range choices {
		if literal, ok := e.(*ast.Literal); e == nil || ok && literal.Kind == ast.LitNull {
			continue
		}
		t := p.typeOf(e, aliases)
		if t == value.Any || common != value.Any && t != common {
			return value.Any
		}
		common = t
	}
	return common
}
