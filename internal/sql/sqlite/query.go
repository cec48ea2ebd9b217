package sqlite

import (
	"cmp"

	"github.com/skysieve/skysieve/internal/sql/tree"
)

func (w *writer) query(q *tree.Query) {
	defer w.enter(w.enter(q.Span))
	if len(q.With) > 0 {
		w.write("WITH ")
		list(w, q.With, w.with)
		w.write(" ")
	}
	for i, arm := range q.Arms {
		if i > 0 {
			w.write(" ", arm.Operator, " ")
		}
		w.arm(arm)
	}
	if len(q.OrderBy) > 0 {
		w.write(" ORDER BY ")
		list(w, q.OrderBy, w.order)
	}
	w.clause(" LIMIT ", q.Limit)
	w.clause(" OFFSET ", q.Offset)
}

func (w *writer) with(with *tree.With) {
	w.write(w.nameOf(with.Rows), " AS ", with.Hint, "(")
	w.query(with.Query)
	w.write(")")
}

func (w *writer) arm(s *tree.Select) {
	defer w.enter(w.enter(s.Span))
	w.write("SELECT ")
	if s.Values != nil {
		w.values(s.Values)
		return
	}
	if s.Distinct {
		w.write("DISTINCT ")
	}
	for i, item := range s.Items {
		w.item(i, item.Expr)
	}
	if len(s.From) > 0 {
		w.write(" FROM ")
		w.tables(s.From)
	}
	w.clause(" WHERE ", s.Where)
	if len(s.GroupBy) > 0 {
		w.write(" GROUP BY ")
		list(w, s.GroupBy, w.term)
	}
	w.clause(" HAVING ", s.Having)
}

// values writes the rest of a SELECT that gives some rows. The first row is selected, since VALUES cannot name its columns.
func (w *writer) values(rows [][]*tree.Expr) {
	w.write("* FROM (SELECT ")
	for i, e := range rows[0] {
		w.item(i, e)
	}
	if len(rows) > 1 {
		w.write(" UNION ALL VALUES ")
		list(w, rows[1:], w.bracketed)
	}
	w.write(")")
}

// item writes the selected value that has an index.
func (w *writer) item(index int, e *tree.Expr) {
	if index > 0 {
		w.write(", ")
	}
	w.expr(e, levelOr)
	w.write(" AS ", columnName(index))
}

// clause writes a keyword and an expression, unless that is nil.
func (w *writer) clause(keyword string, e *tree.Expr) {
	if e != nil {
		w.write(keyword)
		w.expr(e, levelOr)
	}
}

func (w *writer) tables(from []*tree.Table) {
	for i, t := range from {
		if i > 0 {
			w.write(" ", string(cmp.Or(t.Join, tree.Comma)), " ")
		}
		w.table(t)
	}
}

func (w *writer) table(t *tree.Table) {
	defer w.enter(w.enter(t.Span))
	switch r := t.Rows; {
	case len(t.Nested) == 1: // In brackets, a lone table would lose its alias.
		w.table(t.Nested[0])
	case t.Nested != nil:
		w.write("(")
		w.tables(t.Nested)
		w.write(")")
	case t.Query != nil:
		w.write("(")
		w.query(t.Query)
		w.write(")")
	case r.Stored != nil:
		w.write(Quote(r.Stored.ID()))
	case r.With != nil:
		w.write(w.nameOf(r.With.Rows))
	case r.Function != "":
		w.write(r.Function)
		w.bracketed(t.Args)
	default:
		panic(t.Errorf("this table keeps state across rows, so it cannot be read here"))
	}
	if t.Nested == nil {
		w.write(" AS ", w.nameOf(t.Rows))
	}
	w.clause(" ON ", t.On)
}

// term writes a term of GROUP BY or ORDER BY. There, SQLite would take a whole number for the place of a selected column.
func (w *writer) term(e *tree.Expr) {
	bare := e
	for bare.Is(tree.Operator, tree.OpNegate, tree.OpPlus, tree.OpCollate) {
		bare = bare.Args[0]
	}
	w.expr(e, levelOr)
	if bare.Is(tree.Literal) || bare.Is(tree.Interval) {
		w.write(" || ''")
	}
}

func (w *writer) order(o tree.Order) {
	w.term(o.Expr)
	if o.Descending {
		w.write(" DESC")
	}
	if o.Nulls != "" {
		w.write(" NULLS ", o.Nulls)
	}
}

func (w *writer) window(over *tree.Window) {
	w.write(" OVER (")
	if len(over.Partition) > 0 {
		w.write("PARTITION BY ")
		list(w, over.Partition, w.term)
	}
	if len(over.OrderBy) > 0 {
		w.write(" ORDER BY ")
		list(w, over.OrderBy, w.order)
	}
	if f := over.Frame; f != nil {
		w.write(" ", f.Unit, " BETWEEN ")
		w.bound(f.Start)
		w.write(" AND ")
		w.bound(f.End)
		if f.Exclude != "" {
			w.write(" EXCLUDE ", f.Exclude)
		}
	}
	w.write(")")
}

func (w *writer) bound(b tree.Bound) {
	if b.Distance != nil {
		w.expr(b.Distance, levelAdd)
	} else if b.Side != "CURRENT ROW" {
		w.write("UNBOUNDED")
	}
	w.write(" ", b.Side)
}
