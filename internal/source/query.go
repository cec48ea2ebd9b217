package source

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/skysieve/skysieve/internal/catalog"
	"github.com/skysieve/skysieve/internal/diag"
	"github.com/skysieve/skysieve/internal/dialect"
	"github.com/skysieve/skysieve/internal/plan"
	"github.com/skysieve/skysieve/internal/reference"
	"github.com/skysieve/skysieve/internal/registry"
)

// The dialects in which a whole statement may be written.
const (
	Native = "sqlite"
	MySQL  = "mysql"
)

// Plain is the payload that adds nothing to a result.
const Plain = "plain"

// Definition is a query as its author gave it: SQL in a dialect, or Lasair's three boxes.
type Definition struct {
	SQL     diag.Source
	Dialect string // empty for Native
	Lasair  *dialect.Boxes
	Payload string // empty for Plain
}

// Stored returns the definition of a filter's version.
func Stored(v registry.Version) Definition {
	return Definition{SQL: diag.Whole("", v.SQL), Dialect: v.Dialect, Lasair: (*dialect.Boxes)(v.Lasair), Payload: v.Payload}
}

// Query is a planned definition.
type Query struct {
	*plan.Query
	Definition Definition
	// Named is the reference data that a Lasair filter's tables name.
	Named []reference.Name

	needs catalog.Needs // known once it is checked
}

// ErrDefinition marks a definition that is wrong in something other than its SQL.
var ErrDefinition = errors.New("cannot use the query")

// Plan translates a definition to native SQL if need be, and plans it as a user's.
// An error is a *diag.Diagnostic, or is ErrDefinition.
func (d Definition) Plan(streams plan.Streams, user string) (*Query, error) {
	translated, err := d.translate(streams)
	if err != nil {
		return nil, err
	}
	streams.Translated, streams.PerObject = d.Lasair != nil || d.Dialect == MySQL, translated.PerObject
	p, err := plan.Select(translated.Source, streams)
	if err != nil {
		return nil, err
	}
	q := &Query{Query: p, Definition: d}
	if q.User = user; streams.Translated {
		q.Warnings = translated.Warnings // SQLite's traps are the translator's to avoid
	}
	for kind, numbers := range map[reference.Kind][]int64{reference.Watchlist: translated.Watchlists, reference.Watchmap: translated.Watchmaps} {
		for _, n := range numbers {
			q.Named = append(q.Named, reference.Name{Kind: kind, ID: strconv.FormatInt(n, 10)})
		}
	}
	for _, topic := range translated.Annotators {
		q.Named = append(q.Named, reference.Name{Kind: reference.Annotator, ID: topic})
	}
	slices.SortStableFunc(q.Named, func(a, b reference.Name) int { return strings.Compare(string(a.Kind), string(b.Kind)) })
	return q, q.choosePayload(d.Payload)
}

func (d Definition) translate(streams plan.Streams) (*dialect.Translation, error) {
	switch stream := streams.Find(streams.Default); {
	case d.Lasair != nil && (stream == nil || stream.Identity == nil):
		return nil, fmt.Errorf("%w: a Lasair filter needs its survey, as --stream ztf or --stream lsst", ErrDefinition)
	case d.Lasair != nil:
		return dialect.Lasair(*d.Lasair, stream)
	case d.Dialect == MySQL:
		return dialect.MySQL(d.SQL, streams)
	case d.Dialect == "" || d.Dialect == Native:
		return &dialect.Translation{Source: d.SQL}, nil
	}
	return nil, fmt.Errorf("%w: the dialect is %s or %s, not %.30q", ErrDefinition, Native, MySQL, d.Dialect)
}

func (q *Query) choosePayload(name string) error {
	if name == "" || name == Plain {
		return nil
	}
	if q.Payload = q.Stream.Payloads[name]; q.Payload == nil {
		choices := append([]string{Plain}, slices.Sorted(maps.Keys(q.Stream.Payloads))...)
		return fmt.Errorf("%w: the payload on %s is %s, not %.30q", ErrDefinition, q.Stream.Name, strings.Join(choices, " or "), name)
	}
	if i := slices.IndexFunc(q.Outputs, func(o plan.Output) bool { return o.Name == plan.PayloadName }); i >= 0 {
		return q.Source.At(q.Outputs[i].Offset, "the payload takes the name %s: give this column another", plan.PayloadName)
	}
	return nil
}

// Gaps says which of the tables that a checked query relies on have never had anything in them, since a join to one
// matches nothing. filled tells of a table that messages fill, and has of the reference data that the query can see.
func (q *Query) Gaps(filled func(table string) bool, has func(reference.Name) bool) (gaps []string) {
	for _, table := range q.relies() {
		if table.Lookup == nil && table != q.Stream.Tables[0] && !filled(table.Name) {
			gaps = append(gaps, strings.TrimSpace(fmt.Sprintf("no alert of %s has filled the table %s. %s", q.Stream.Name, table.Name, emptyBecause[table.Name])))
		}
		for kind, name := range reference.Tables {
			if name == table.Name && !slices.ContainsFunc(q.Named, func(n reference.Name) bool { return n.Kind == kind }) && !has(reference.Name{Kind: kind}) {
				gaps = append(gaps, fmt.Sprintf("the table %s is empty, as there is no %s.", name, noun(kind)))
			}
		}
	}
	for _, name := range q.Named {
		if !has(name) {
			gaps = append(gaps, fmt.Sprintf("there is no %s %s, so nothing matches.", name.Kind, name.ID))
		}
	}
	return gaps
}

// relies returns the tables that a query names, and the context from which its columns come.
func (q *Query) relies() (tables []*catalog.Table) {
	for i, table := range q.Stream.Tables {
		comesWith := func(t *catalog.Table) bool {
			return slices.ContainsFunc(t.Columns, func(c catalog.Column) bool { return c.ComesWith == table.Name && q.Mentions(c.Name) })
		}
		if slices.Contains(q.Tables, table) || (table.Lenient || table.Lookup != nil) && q.needs.Table(i) || slices.ContainsFunc(q.Tables, comesWith) {
			tables = append(tables, table)
		}
	}
	return tables
}

var emptyBecause = map[string]string{
	"sherlock_classifications": "Only Lasair's JSON alerts carry it. Without it, Rubin's ebv, absMag and BBB columns are NULL too.",
}

func noun(kind reference.Kind) string {
	if kind == reference.TNS {
		return "catalogue from the Transient Name Server"
	}
	return string(kind)
}
