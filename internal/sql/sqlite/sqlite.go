// Package sqlite writes a bound tree as SQLite's text. That is the last step of compiling a query, and nothing reads the text but SQLite.
//
// Each table gets an alias of its own, and each column of a subquery is named for its place. So SQLite cannot resolve
// a name in any other way than the binder did, however a planner has combined the parts of the tree.
package sqlite

import (
	"sort"
	"strconv"
	"strings"

	"github.com/skysieve/skysieve/internal/sql/diag"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// MaxBytes bounds the text of one query. A short query can have a long text, since each use of an alias repeats its expression.
const MaxBytes = 2 << 20

// Write returns the text of a query. The result maps each of its bytes back to the user's text, so that SQLite's errors point there.
// It defines the WITH tables that the query reads and does not define itself. An error is a *diag.Diagnostic.
func Write(q *tree.Query) (_ diag.Source, err error) {
	defer diag.Catch(&err)
	w := &writer{names: map[*tree.Relation]string{}}
	w.query(q.Enclosed())
	marks := w.marks
	if marks == nil {
		return diag.Whole("", w.text.String()), nil
	}
	return diag.Mapped(w.text.String(), func(offset int) (diag.Source, int) {
		after := sort.Search(len(marks), func(i int) bool { return marks[i].offset > offset })
		m := marks[max(after-1, 0)]
		return *m.source, m.caret
	}), nil
}

// Quote returns a name in double quotes.
func Quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// writer gives up by panicking with a diagnostic.
type writer struct {
	text  strings.Builder
	names map[*tree.Relation]string
	// span is that of the innermost typed node that is being written.
	span  tree.Span
	marks []mark
}

// mark says where in the user's text the bytes from some offset on come from.
type mark struct {
	offset int
	source *diag.Source
	caret  int
}

func (w *writer) write(texts ...string) {
	for _, text := range texts {
		w.text.WriteString(text)
	}
	if w.text.Len() > MaxBytes {
		panic(w.span.Errorf("once compiled, the query is over the limit of %d MiB", MaxBytes>>20).
			WithHint("Each * and each use of an alias counts in full."))
	}
}

// enter attributes what is written next to a span, if that is typed. It returns the span to enter again afterwards.
func (w *writer) enter(span tree.Span) (outer tree.Span) {
	outer = w.span
	if span.IsTyped() && span != outer {
		w.span = span
		w.marks = append(w.marks, mark{w.text.Len(), span.Source, span.Caret})
	}
	return outer
}

// nameOf returns the alias of a table, or the name of a WITH table.
func (w *writer) nameOf(r *tree.Relation) string {
	name, ok := w.names[r]
	if !ok {
		name = Quote("#" + strconv.Itoa(len(w.names)))
		w.names[r] = name
	}
	return name
}

// columnName names a column of a subquery or of a WITH table.
func columnName(index int) string { return "c" + strconv.Itoa(index) }

// list writes items with commas between them.
func list[T any](w *writer, items []T, write func(T)) {
	for i, item := range items {
		if i > 0 {
			w.write(", ")
		}
		write(item)
	}
}
