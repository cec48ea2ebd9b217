package bind

import (
	"fmt"
	"strings"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// findMeaning looks at the tables that a query names, before anything is bound. They decide which system the query was written for.
func (b *binder) findMeaning(q *tree.Query) error {
	var meanings []catalog.Meaning
	var err error
	isWith, isDone := map[string]bool{}, map[*tree.Query]bool{}
	var visit func(tree.Node) bool
	visit = func(n tree.Node) bool {
		switch n := n.(type) {
		case *tree.Query:
			if isDone[n] {
				return false
			}
			// A name stands for its WITH table only after that table's own query.
			for _, with := range n.With {
				tree.Walk(with.Query, visit)
				isWith[strings.ToLower(with.Name.Text)] = true
				isDone[with.Query] = true
			}
		case *tree.Select:
			b.isKinesis = b.isKinesis || n.Stream
		case *tree.Table:
			if n.Path != nil && len(n.Args) == 0 && !isWith[strings.ToLower(dotted(n.Path))] && err == nil {
				meanings, err = b.appendMeaning(meanings, n.Path)
			}
		}
		return true
	}
	tree.Walk(q, visit)
	if b.Meaning == nil {
		b.meaning = agreed(meanings)
	}
	return err
}

// appendMeaning appends the meaning of a table's stream or view, unless there is no such table.
func (b *binder) appendMeaning(meanings []catalog.Meaning, path []tree.Ident) ([]catalog.Meaning, error) {
	derived, err := b.findDerived(path)
	if err != nil {
		return nil, err
	}
	if derived != nil {
		return append(meanings, derived.Meaning), nil
	}
	stream, _ := b.StreamOf(path) // Binding the table will say what is wrong.
	if stream == nil {
		return meanings, nil
	}
	if b.firstStream == nil {
		b.firstStream = stream
		b.functions = stream.Functions
	}
	return append(meanings, stream.Meaning), nil
}

// findDerived returns the changelog or the other statement's relation that a path names, or nil.
// A virtual relation's name may have dots in it. Otherwise, a database and a schema before a name are ignored.
func (b *binder) findDerived(path []tree.Ident) (*DerivedTable, error) {
	names := []string{dotted(path)}
	if len(path) > 2 {
		names = append(names, last(path).Text)
	}
	for _, name := range names {
		found, isKnown := b.derived[strings.ToLower(name)]
		if !isKnown && b.Derived != nil && !b.IsSurveyTable(name) {
			var err error
			if found, err = b.Derived(name); err != nil {
				return nil, err
			}
			b.derived[strings.ToLower(name)] = found
		}
		if found != nil {
			return found, nil
		}
	}
	return nil, nil
}

// agreed returns the meaning of a query that reads some streams: their dialect if they all have the same, and otherwise the native one.
func agreed(meanings []catalog.Meaning) (common catalog.Meaning) {
	for _, m := range meanings {
		if m.Dialect != meanings[0].Dialect {
			return catalog.Meaning{}
		}
		common = catalog.Meaning{Dialect: m.Dialect, Strict: common.Strict || m.Strict}
	}
	return common
}

// isForeign reports whether the query was written for Flink or ksqlDB.
func (b *binder) isForeign() bool { return b.meaning.Dialect != catalog.Native }

// isStrict reports whether that system decides even what SQLite's own forms mean.
func (b *binder) isStrict() bool { return b.isForeign() && b.meaning.Strict }

// follows reports whether a form has the dialect's meaning and not SQLite's. If the two differ and it does not, follows warns.
// theirs says what the dialect does.
func (b *binder) follows(at tree.Span, form, theirs string) bool {
	if dialect := b.meaning.Dialect.String(); b.isForeign() && !b.meaning.Strict {
		b.warn(at, fmt.Sprintf("%s has SQLite's meaning here, but in %s %s", form, dialect, theirs),
			fmt.Sprintf("For %s's answer, set the option 'dialect' = '%s'.", dialect, strings.ToLower(dialect)))
	}
	return b.isStrict()
}
