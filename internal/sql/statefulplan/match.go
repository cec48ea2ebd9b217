package statefulplan

import "github.com/skysieve/skysieve/internal/sql/tree"

// match compiles MATCH_RECOGNIZE.
func (b *block) match(t *tree.Table) *relation {
	panic(t.Match.Errorf("MATCH_RECOGNIZE is not supported"))
}
