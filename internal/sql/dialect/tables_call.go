package dialect

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/diag"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// This file has the entries of Lasair's tables box that stand for calls of table functions.

// searchFunctions gives the table function for each word with which the tables box names a search of a catalogue.
var searchFunctions = map[string]string{"nearest": "nearest_source", "within": "sources_within"}

// searchHint is the format of the hint for a catalogue that the box names in some other way.
const searchHint = "A catalogue is joined with a radius in arcsec, as nearest:%.100s:60 or within:%.100[1]s:60."

var (
	searchStart = regexp.MustCompile(`(?i)^(optional\s+)?(nearest|within)\s*(?::|$)`)
	searchRest  = regexp.MustCompile(`(?i)^\s*([^\s:]+)\s*:\s*(\d+\.?\d*|\.\d+)(?:\s+(?:as\s+)?(\w+))?$`)
)

// search adds an entry such as nearest:ngc:60, or optional within:gaia:2 AS s. It reports false for an entry of another kind.
func (b *tablesBox) search(entry string, pos int) bool {
	start := searchStart.FindStringSubmatch(entry)
	if start == nil {
		return false
	}
	isOptional, word := start[1] != "", strings.ToLower(start[2])
	rest, restPos := entry[len(start[0]):], pos+len(start[0])
	parts := searchRest.FindStringSubmatch(rest)
	if parts == nil {
		panic(b.at(pos, "expected a catalogue and a radius in arcsec, as in %s:ngc:60", word))
	}
	name, radius, alias := parts[1], parts[2], parts[3]
	arcsec, _ := strconv.ParseFloat(radius, 64) // it has only digits, and the function refuses an infinity
	table := b.call(searchFunctions[word], pos,
		tree.Constant(value.String(name)).At(b.span(restPos+strings.Index(rest, name))),
		tree.Constant(value.Real(arcsec)).At(b.span(restPos+strings.IndexByte(rest, ':')+1)))
	if table.Rows.Name = cmp.Or(alias, name); isOptional {
		table.Join = tree.Left
	}
	b.enter(table, nil)
	return true
}

// call returns the table that a table function gives.
func (b *tablesBox) call(function string, pos int, args ...*tree.Expr) *tree.Table {
	at := b.span(pos)
	table := &tree.Table{Span: at, Path: []tree.Ident{{Span: at, Text: function}}, Called: true, Args: args, Join: tree.Comma}
	table.Rows = b.called(table)
	return table
}

// offerListColumns lets a filter use the columns of the watchlist that it names, as if they were those of its hits.
// The list is joined only once a name has proved to mean nothing else. So a new column in the list changes no filter's meaning.
func (b *tablesBox) offerListColumns(hits *relation, number int64, pos int) {
	var list *relation
	s := b.scope
	hits.more = func() *relation {
		if list != nil {
			return list
		}
		defer diag.Catch(new(error)) // if there is no such list, the name is simply unknown
		table := b.call("watchlist", pos, tree.Constant(value.Int(number)).At(b.span(pos)))
		list = &relation{Relation: table.Rows}
		table.Rows.Name, table.Join, table.On = hits.Name, tree.Inner, test("=", list.column("cone_id"), hits.column("cone_id")).expr
		s.from = append(s.from, table)
		return list
	}
}

// furtherHolders returns the relations that hold the further columns which a name could mean.
func (t *translator) furtherHolders(n name) (holders []*relation) {
	for s := t.scope; s != nil; s = s.outer {
		for _, r := range s.relations {
			if r.more != nil && r.matches(n.table) && r.more() != nil {
				holders = append(holders, r.more())
			}
		}
	}
	return holders
}
