package filterplan

import (
	"regexp"
	"slices"
	"strings"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// JSONKey is a key that a query reads from a column's JSON. A mistyped one gives NULL, and only the data can show that.
type JSONKey struct {
	Column catalog.Ref
	// Path has the key, after those of the objects that it is in.
	Path []string
	// AnyCase is set if the query matches the keys in any letter case.
	AnyCase bool
}

// maxJSONKeys bounds the keys that are looked for on behalf of one query.
const maxJSONKeys = 16

var (
	// readsAtPath matches the functions, of any dialect, that take a value from JSON at a path.
	readsAtPath = regexp.MustCompile(`json_(extract|value|query)|extractjsonfield`)
	// leadingKeys matches as much of a path as has only plain keys.
	leadingKeys = regexp.MustCompile(`^\$(\.[^.\["*\s]+)+`)
)

// addJSONKey notes the key that an expression reads, if it reads a constant one straight from a stream's column.
func (p *planner) addJSONKey(e *tree.Expr) {
	if len(e.Args) < 2 || e.Args[0].Kind != tree.Column || len(p.JSONKeys) == maxJSONKeys {
		return
	}
	read := e.Args[0]
	table := read.Relation.Stored
	if table == nil || read.Index >= len(table.Columns) || read.Column().Feature != nil || table.Lookup != nil && table.Lookup.Fetch != nil {
		return // to compute or to fetch a value for every alert would cost too much
	}
	key := JSONKey{Column: catalog.Ref{Table: p.indexOf(table), Column: read.Index}}
	key.Path, key.AnyCase = keysRead(e)
	isKnown := func(k JSONKey) bool { return k.Column == key.Column && slices.Equal(k.Path, key.Path) }
	if len(key.Path) > 0 && !slices.ContainsFunc(p.JSONKeys, isKnown) {
		p.JSONKeys = append(p.JSONKeys, key)
	}
}

// keysRead returns the keys that an expression follows into its first operand.
func keysRead(e *tree.Expr) (keys []string, anyCase bool) {
	var texts []string
	for _, arg := range e.Args[1:] {
		if arg.Kind != tree.Literal || arg.Value.Kind() != value.KindText {
			break
		}
		texts = append(texts, arg.Value.Text())
	}
	isArrow := e.Is(tree.Operator, "->", "->>")
	switch {
	case texts == nil:
	case e.Kind == tree.Call && strings.HasPrefix(e.Text, "field_"):
		return texts, true
	case e.Is(tree.Call, "json_at"), isArrow && !strings.HasPrefix(texts[0], "$") && !strings.HasPrefix(texts[0], "["):
		return texts, false
	case isArrow || e.Kind == tree.Call && readsAtPath.MatchString(e.Text):
		return strings.Split(leadingKeys.FindString(texts[0]), ".")[1:], false
	}
	return nil, false
}
