package dialect

import (
	"slices"
	"strconv"
	"strings"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/sql/diag"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

const (
	objectsTable   = "objects"
	objectsSynonym = "objects_ext"
	// A filter that names both of these gets each hit together with its own event.
	skyMapHits, skyMaps = "mma_area_hits", "mma_areas"
)

// tablesBox is the tables box of a Lasair filter, as it is read. There are no joins on the object id to
// write, since every table shows the rows of one alert.
type tablesBox struct {
	*translator
	text  *diag.Source
	joins []join
	entry string // the one being read, such as watchlist:12
}

// join chooses the rows of one watchlist, watchmap or annotator.
type join struct {
	text  string
	table *tree.Relation
	test  *tree.Expr
}

var prefixes = map[string]func(b *tablesBox, argument string, pos int){
	"watchlist": (*tablesBox).watchlist, "watchlists": (*tablesBox).watchlist,
	"watchmap": (*tablesBox).watchmap, "watchmaps": (*tablesBox).watchmap, "area": (*tablesBox).watchmap, "areas": (*tablesBox).watchmap,
	"annotator": (*tablesBox).annotator, "annotators": (*tablesBox).annotator,
}

// tablesBox brings the box's tables into scope, and returns the conditions that choose their rows.
func (t *translator) tablesBox(text diag.Source) []join {
	b := &tablesBox{translator: t, text: &text}
	b.plain(objectsTable, 0)
	pieces(text.SQL, ",", 0, func(entry string, pos int) {
		prefix, arguments, prefixed := strings.Cut(entry, ":")
		switch add := prefixes[strings.ToLower(strings.TrimSpace(prefix))]; {
		case entry == "" || strings.EqualFold(entry, objectsSynonym):
		case b.search(entry, pos):
		case add != nil && prefixed:
			pieces(arguments, "&", pos+len(prefix)+1, func(argument string, pos int) {
				b.entry = prefix + ":" + argument
				add(b, argument, pos)
			})
		case add != nil:
			panic(b.at(pos, "say which one, as in %s:%s", entry, map[bool]string{true: "NAME", false: "12"}[strings.HasPrefix(strings.ToLower(entry), "annotator")]))
		case prefixed:
			unknown := b.at(pos, "no such kind of table: %.100s", prefix)
			if strings.HasPrefix(strings.ToLower(prefix), "catalog") {
				panic(unknown.WithHint(searchHint, strings.TrimSpace(strings.Split(arguments, ":")[0])))
			}
			panic(unknown.Suggest(prefix, []string{"watchlist", "watchmap", "area", "annotator", "nearest", "within"}))
		default:
			b.plain(entry, pos)
		}
	})
	has := func(name string) bool {
		return slices.ContainsFunc(b.scope.relations, func(r *relation) bool { return r.Name == name })
	}
	if has(skyMapHits) && has(skyMaps) {
		b.entry = skyMaps
		b.join(b.plain(skyMaps, 0), "mw_id", b.plain(skyMapHits, 0).column("mw_id"))
	}
	if has("crossmatch_tns") && has("watchlist_hits") && b.result.Watchlists == nil {
		t.warn(b.at(0, "TNS entries are not in watchlist_hits here, so a join through it matches nothing").
			WithHint("crossmatch_tns is joined by itself. Take watchlist_hits out of the tables and the conditions."))
	}
	b.arrange()
	return b.joins
}

// arrange puts the tables that are required before those that are optional.
func (b *tablesBox) arrange() {
	var required, optional []*tree.Table
	for _, table := range b.scope.from {
		if table.Join == tree.Left {
			optional = append(optional, table)
		} else {
			required = append(required, table)
		}
	}
	if slices.ContainsFunc(required, func(t *tree.Table) bool { return t.Rows.Stored.Objectless }) {
		// Lasair always joins objects, which would leave no alert here.
		objects := required[0]
		objects.Join = tree.Left
		required = slices.Concat(required[1:], []*tree.Table{objects})
	}
	required[0].Join = ""
	b.scope.from = slices.Concat(required, optional)
}

// span stands for the entry that begins at some byte of the box.
func (b *tablesBox) span(pos int) tree.Span {
	entry, _, _ := strings.Cut(b.text.SQL[pos:], ",")
	return tree.Span{Source: b.text, From: pos, To: pos + len(entry), Caret: pos}
}

func (b *tablesBox) at(pos int, format string, args ...any) *diag.Diagnostic {
	return b.text.At(pos, format, args...)
}

// use returns a new use of one of the stream's tables.
func (b *tablesBox) use(stored *catalog.Table, name string, pos int) *tree.Table {
	table := tree.TableOf(b.stream, stored)
	table.Span, table.Join, table.Rows.Name = b.span(pos), tree.Comma, name
	return table
}

// pieces splits a text at a separator, and visits each piece without the blanks around it.
func pieces(text, separator string, pos int, visit func(piece string, pos int)) {
	for piece := range strings.SplitSeq(text, separator) {
		trimmed := strings.TrimSpace(piece)
		visit(trimmed, pos+strings.Index(piece, trimmed))
		pos += len(piece) + len(separator)
	}
}

func (b *tablesBox) stored(name string, pos int) *catalog.Table {
	i := b.stream.Table(name)
	if i < 0 && b.stream.TableFunction(name) == nil && b.streams.FunctionHint(name) != "" {
		panic(b.at(pos, "no such table: %.100s", name).WithHint(searchHint, name))
	}
	if i < 0 {
		panic(b.at(pos, "no such table: %.100s", name).Suggest(name, each(b.stream.Tables, func(t *catalog.Table) string { return t.Name })))
	}
	return b.stream.Tables[i]
}

// plain adds a table under its own name, unless it is there already.
func (b *tablesBox) plain(name string, pos int) *relation {
	table := b.stored(name, pos)
	i := slices.IndexFunc(b.scope.relations, func(r *relation) bool { return r.Stored == table && r.Name == table.Name })
	if i < 0 {
		return b.enter(b.use(table, table.Name, pos), nil)
	}
	return b.scope.relations[i]
}

// join chooses the rows of a relation that have some value in a column.
func (b *tablesBox) join(r *relation, column string, wanted operand) {
	b.joins = append(b.joins, join{b.entry, r.Relation, test("=", r.column(column), wanted).expr})
}

func (b *tablesBox) id(text, what string, pos int) int64 {
	id, err := strconv.ParseInt(text, 10, 64)
	if err != nil || id < 0 {
		panic(b.at(pos, "expected the number of a %s, as in %[1]s:12", what))
	}
	return id
}

func (b *tablesBox) watchlist(argument string, pos int) {
	id := b.id(argument, "watchlist", pos)
	if slices.Contains(b.result.Watchlists, id) {
		return
	} else if b.result.Watchlists != nil {
		panic(b.at(pos, "a filter can name only one watchlist in this way").
			WithHint("For hits in any of several, name the table watchlist_hits and test wl_id IN (%d, %d).", b.result.Watchlists[0], id))
	}
	b.result.Watchlists = []int64{id}
	hits := b.plain("watchlist_hits", pos)
	b.join(hits, "wl_id", whole(int(id)))
	b.offerListColumns(hits, id, pos)
}

// watchmap joins area_hits once for each map, so that an alert inside them all gives one row. Only the first can be named.
// The map of a gravitational-wave event is joined in the same way, from the table that has it.
func (b *tablesBox) watchmap(argument string, pos int) {
	id := b.id(argument, "watchmap", pos)
	if slices.Contains(b.result.Watchmaps, id) {
		return
	}
	rows := catalog.Rows{Table: "area_hits", Column: "ar_id"}
	usual := b.stored(rows.Table, pos)
	if elsewhere := usual.Columns[usual.Column(rows.Column)].Elsewhere; elsewhere != nil {
		if other, ok := elsewhere(id); ok {
			rows = other
		}
	}
	hits := b.plain(rows.Table, pos)
	if slices.ContainsFunc(b.joins, func(j join) bool { return j.table == hits.Relation }) {
		again := b.use(hits.Stored, hits.Name, pos)
		b.addToFrom(again)
		hits = &relation{Relation: again.Rows}
	}
	b.result.Watchmaps = append(b.result.Watchmaps, id)
	b.join(hits, rows.Column, whole(int(id)))
}

func (b *tablesBox) annotator(topic string, pos int) {
	if topic == "" || strings.ContainsFunc(topic, func(r rune) bool { return r <= ' ' || r == ':' }) {
		panic(b.at(pos, "expected the topic of an annotator, as in annotator:NAME"))
	}
	if slices.Contains(b.result.Annotators, topic) {
		return
	}
	b.result.Annotators = append(b.result.Annotators, topic)
	annotations := b.enter(b.use(b.stored("annotations", pos), topic, pos), nil)
	b.join(annotations, "topic", apply(literalText, tree.OpCollate, literal(topic), operand{expr: &tree.Expr{Kind: tree.Word, Text: "nocase"}}))
}
