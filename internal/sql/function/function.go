// Package function is the table of the general SQL functions that a query may call. Those of astronomy are in package sky.
//
// The table is an allow-list. SQLite has more functions, but those read the connection, the build or a random source,
// and a result must depend on its alert alone. [Resolve] chooses the row for a call, and [List] gives the help.
//
// To add a function, add a row to its topic, and a case to testdata/cases.txt. CONTRIBUTING.md has an example.
package function

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
)

// Kind says how many rows a function reads.
type Kind uint8

const (
	// Scalar functions read one row.
	Scalar Kind = iota
	// Aggregate functions combine the rows of a group, or those of a window.
	Aggregate
	// Window functions need OVER.
	Window
	// Positional functions are first_value and last_value. They need OVER, except in the groups of a stream.
	Positional
)

// implementation computes a scalar function. It must give equal results for equal arguments.
type implementation = func(args []value.Value) (value.Value, error)

// row is one way to call a function. Where rows share a name, the first that fits a call is chosen.
type row struct {
	// sig is the signature. See [parseSignature].
	sig string
	// also has the function's other names, with spaces between them.
	also string
	// as is the name by which SQLite calls the function, if that is not the name in sig.
	as string
	// doc is the help text. A row without one is a variant of another, and is not listed.
	doc   string
	kind  Kind
	gives func(args []Argument) catalog.Type

	// only keeps the row to the queries of some dialects, and when keeps it to some of the calls that fit its signature.
	only []catalog.Dialect
	when func(c *site) bool
	// differs is set if the row replaces one of SQLite's, which it does only in a strict query. Other queries get a warning,
	// in which differs says what the dialect does. strict is the same without the warning.
	differs string
	strict  bool
	// inFlink is set if the row is ksqlDB's, and Flink has another meaning for the same call. It says what Flink does.
	// A query that is not strict gets a warning, unless settled finds that the arguments leave no doubt.
	inFlink string
	settled func(c *site) bool
	// doubt, if it is set, returns a warning if the arguments suggest a slip.
	doubt func(c *site) *catalog.Warning
	// warning is given whenever the row is chosen.
	warning *catalog.Warning

	// At most one of these three is set. If none is, the function is SQLite's own, or another row has its implementation.
	call      implementation
	clock     func(now time.Time) value.Value
	aggregate func() catalog.Aggregator
	// eventTime gives clock the event time.
	eventTime bool
	// extra returns constants that the implementation is given after the arguments.
	extra func(c *site) []value.Value
	// released marks a function that stored queries may call with any constants, so a bad one is only warned about.
	// MariaDB's dialect may call it too, as it does those of astronomy.
	released bool
	// numeric marks a function that computes with numbers.
	numeric bool

	signature
}

var (
	flink        = []catalog.Dialect{catalog.Flink}
	ksql         = []catalog.Dialect{catalog.KSQL}
	flinkAndKSQL = []catalog.Dialect{catalog.Flink, catalog.KSQL}
)

// topic is a section of the manual.
type topic struct {
	title string
	rows  []row
}

func topics() []topic {
	return []topic{
		{"Conditions", slices.Concat(conditionRows, sqliteConditional)},
		{"Arithmetic", onNumbers(slices.Concat(arithmeticRows, sqliteArithmetic))},
		{"Text", slices.Concat(strictTextRows, textRows, sqliteTexts)},
		{"Regular expressions", slices.Clone(regexpRows)},
		{"Hashes, encodings and URLs", slices.Concat(encodingRows, urlRows)},
		{"Time", slices.Concat(clockRows, calendarRows, timeTextRows, sqliteTimes)},
		{"JSON", slices.Concat(jsonPathRows, jsonRows, sqliteDocuments)},
		{"Arrays", slices.Clone(arrayRows)},
		{"Maps and structs", slices.Clone(mapRows)},
		{"Aggregates", slices.Concat(aggregateRows, sqliteAggregates)},
		{"Window functions", slices.Clone(sqliteWindows)},
	}
}

func onNumbers(rows []row) []row {
	for i := range rows {
		rows[i].numeric = true
	}
	return rows
}

// index is the table, arranged for looking up.
type index struct {
	topics []topic
	// rows has the rows by each name that a query may use.
	rows map[string][]*row
	// functions has the implementations by the names that SQLite calls.
	functions map[string]*catalog.Function
	// known has, by the same names, those by which users know them.
	known map[string]string
}

var table = sync.OnceValue(func() *index {
	t := &index{topics: topics(), rows: map[string][]*row{}, functions: map[string]*catalog.Function{}, known: map[string]string{}}
	for _, topic := range t.topics {
		for i := range topic.rows {
			t.add(&topic.rows[i])
		}
	}
	return t
})

func (t *index) add(r *row) {
	r.signature = parseSignature(r.sig)
	isBorrowed := r.as != "" && r.call == nil && r.clock == nil && r.aggregate == nil
	r.as = cmp.Or(r.as, r.name)
	for _, name := range r.names() {
		t.rows[name] = append(t.rows[name], r)
	}
	if isBorrowed {
		return
	}
	if t.functions[r.as] != nil {
		panic("two functions are implemented as " + r.as)
	}
	f := &catalog.Function{
		Name: r.as, Params: r.help(), Doc: r.doc, Arity: -1, Returns: r.usualType().Base, Aggregate: r.kind == Aggregate,
		Call: r.call, Clock: r.clock, EventTime: r.eventTime, NewAggregator: r.aggregate,
	}
	f.Hidden = !f.IsBuiltIn() && !r.released
	if r.released {
		f.Arity = r.most
	}
	t.functions[r.as], t.known[r.as] = f, r.name
}

func (r *row) names() []string { return append([]string{r.name}, strings.Fields(r.also)...) }

// usualType is the type of the result when nothing is known of the arguments.
func (r *row) usualType() catalog.Type { return held(r.gives(make([]Argument, len(r.params)))) }

func (r *row) typeName() string {
	t := r.usualType()
	switch {
	case t.Keyed:
		return "MAP"
	case t.Element != nil:
		return "ARRAY"
	case t.Fields != nil:
		return "STRUCT"
	}
	return t.Base.String()
}

// With returns the general functions and the given ones, sorted by name.
func With(extra ...*catalog.Function) []*catalog.Function {
	all := slices.Concat(hidden(), extra)
	for _, f := range table().functions {
		all = append(all, f)
	}
	slices.SortFunc(all, func(a, b *catalog.Function) int { return strings.Compare(a.Name, b.Name) })
	return all
}

// Blame returns an error of a function with the name by which users know the function. One that only the compiler calls has none.
func Blame(f *catalog.Function, err error) error {
	name, isListed := table().known[f.Name]
	if !isListed && f.Hidden {
		return err
	}
	return fmt.Errorf("%s: %w", cmp.Or(name, f.Name), err)
}

// Entry is the help for one way to call a function.
type Entry struct {
	Topic, Name string
	// Params is the list of parameters. Those in square brackets may be left out.
	Params string
	// Returns names the type of the result. It is ANY if that depends on the arguments.
	Returns string
	Doc     string
	// Also has the function's other names.
	Also []string
	Kind Kind
}

// List returns the help for the general functions, by topic, and then for the other visible ones in all, which have no topic.
func List(all []*catalog.Function) []Entry {
	var entries []Entry
	for _, topic := range table().topics {
		for _, r := range topic.rows {
			if r.doc != "" {
				entries = append(entries, Entry{topic.title, r.name, r.help(), r.typeName(), r.doc, r.names()[1:], r.kind})
			}
		}
	}
	for _, f := range all {
		if !f.Hidden && table().functions[f.Name] == nil {
			entries = append(entries, Entry{Name: f.Name, Params: f.Params, Returns: f.Returns.String(), Doc: f.Doc})
		}
	}
	return entries
}

// Names returns, in order, every name by which a query may call a function.
func Names(all []*catalog.Function) []string {
	var names []string
	for _, e := range List(all) {
		names = append(append(names, e.Name), e.Also...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
