package dialect

import (
	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/sql/bind"
	"github.com/skysieve/skysieve/internal/sql/diag"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// maxNodes bounds the bound tree. Some functions need an operand twice, so a tree could double at each level.
const maxNodes = 200_000

// translator builds a Translation. It gives up by panicking with a diagnostic,
// which keeps error handling out of the tables of functions.
type translator struct {
	result  Translation
	streams bind.Streams
	stream  *catalog.Stream // nil until a table names it
	scope   *scope
	aliases []string // of all selected columns so far, in lower case
	// sizes counts the nodes of each expression that has been bound. reads counts the columns, which a star adds many of.
	sizes map[tree.Node]int
	reads int
}

func newTranslator(streams bind.Streams) *translator {
	bound := &bind.Bound{Meaning: catalog.Meaning{Dialect: catalog.MariaDB, Strict: true}}
	return &translator{result: Translation{Bound: bound}, streams: streams, sizes: map[tree.Node]int{}}
}

func (t *translator) warn(more ...*diag.Diagnostic) {
	t.result.Warnings = diag.AppendWarnings(t.result.Warnings, more...)
}

// measure enforces maxNodes on a part of the bound tree. It does not go into the parts that it has measured before.
func (t *translator) measure(root tree.Node, at tree.Span) {
	size := 0
	tree.Walk(root, func(n tree.Node) bool {
		known := t.sizes[n]
		size += max(known, 1)
		return known == 0 && size <= maxNodes
	})
	if t.sizes[root] = size; size > maxNodes {
		panic(tooLong(at))
	}
}

func tooLong(at tree.Span) *diag.Diagnostic {
	return at.Errorf("once translated, the query is over the limit of %d terms", maxNodes)
}

// finish completes the outermost query.
func (t *translator) finish(s *selection) *Translation {
	names := t.resultNames(s.outputs())
	t.result.Query = s.selecting(toResult)
	for i, name := range names {
		t.result.Query.Arms[0].Items[i].Name = tree.Named(name)
	}
	t.measure(t.result.Query, s.Span)
	if t.stream != nil {
		t.warn(diag.Must(bind.Check(t.result.Query, t.stream.Functions))...)
	}
	return &t.result
}

// resultNames keeps a second column of one name as table.name, since a JSON object cannot hold both otherwise.
func (t *translator) resultNames(outputs []output) []string {
	seen := map[string]bool{}
	return each(outputs, func(o output) string {
		name := o.name
		if seen[name] && o.table != "" {
			name = o.table + "." + o.name
			t.warn(o.pos.Errorf("two selected columns are named %s, so this one is sent as %s", o.name, name).WithHint("Choose another name with AS."))
		}
		if seen[name] {
			panic(o.pos.Errorf("two selected columns are named %s, and a result can hold only one", name).WithHint("Rename one with AS."))
		}
		seen[name] = true
		return name
	})
}
