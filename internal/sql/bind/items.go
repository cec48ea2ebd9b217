package bind

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// items binds a select list, and puts columns in the place of its stars.
func (b *binder) items(items []tree.Item, in *scope) (bound []tree.Item) {
	for _, item := range items {
		parsed := item.Expr
		if parsed.Kind == tree.Star {
			bound = append(bound, b.star(parsed, in)...)
			continue
		}
		b.missingCommaTrap(item, in)
		item.Expr = b.expr(parsed, in)
		if !item.Aliased {
			item.Name = tree.Ident{Span: parsed.Span, Text: itemName(parsed, item.Expr)}
		}
		bound = append(bound, item)
	}
	return bound
}

// itemName names a selected value that has no alias: for its column or its field, or else as it was typed.
func itemName(parsed, bound *tree.Expr) string {
	isBracketed := strings.HasSuffix(parsed.Typed(), ")")
	isField := parsed.Is(tree.Operator, "->", ".") && parsed.Args[1].Is(tree.Name) && !bound.Is(tree.Operator, "->")
	switch {
	case isBracketed && bound.Kind == tree.Column && parsed.Is(tree.Name):
		return bound.Column().Name
	case isBracketed:
	case parsed.Is(tree.Name):
		return last(parsed.Path).Text
	case isField:
		return last(parsed.Args[1].Path).Text
	}
	return parsed.Typed()
}

// star returns an item for each column that * or table.* stands for. record.* and record->* stand for the fields of a STRUCT.
func (b *binder) star(star *tree.Expr, in *scope) (items []tree.Item) {
	add := func(name string, e *tree.Expr) {
		items = append(items, tree.Item{Expr: b.finished(e, star.Span), Name: tree.Ident{Span: star.Span, Text: name}, Starred: true})
	}
	var qualifier *tree.Ident
	if star.Path != nil {
		qualifier = new(last(star.Path))
	}
	for at, s := range in.sources {
		if !s.answersTo(qualifier) || star.Text == "->" {
			continue
		}
		for i := range s.columns[:len(s.columns)-s.hidden] {
			name := s.columns[i].Name
			switch {
			case qualifier == nil && s.using[i] != "":
			case qualifier == nil && isMergedByRightJoin(in.sources[at+1:], name):
				merged, _ := findColumn(in.sources, nil, name)
				add(name, merged)
			default:
				add(name, s.read(i))
			}
		}
	}
	if items != nil {
		return items
	}
	if qualifier == nil {
		panic(star.Errorf("no tables specified"))
	}
	record := b.findName(&tree.Expr{Span: star.Span, Kind: tree.Name, Path: star.Path}, in)
	if record == nil || record.Type.Fields == nil {
		panic(star.Errorf("no such table: %.100s", qualifier.Text))
	}
	for _, field := range record.Type.Fields {
		add(field.Name, b.fields(b.repeat(record, star.Span), []tree.Ident{tree.Named(field.Name)}))
	}
	return items
}

// isMergedByRightJoin reports whether USING merges a column with one of some later table, whose rows may have no partner.
func isMergedByRightJoin(later []*source, name string) bool {
	return slices.ContainsFunc(later, func(s *source) bool { return s.using != nil && s.using[indexOf(s.columns, name)].KeepsRight() })
}

// nameNumber matches what SQLite adds to the second use of a name.
var nameNumber = regexp.MustCompile(`:\d+$`)

// columnsOf returns the columns of a subquery or a WITH table, each with a name of its own.
// A second id becomes id:1 as in SQLite or, if the query keeps state, id0 as in Flink.
func columnsOf(q *tree.Query) []catalog.Column {
	columns := q.Columns()
	taken := map[string]bool{}
	numbers := map[string]int{}
	isStateful := sync.OnceValue(func() bool { return keepsState(q) })
	for i, item := range q.Arms[0].Items {
		stem := item.Name.Text
		if e := item.Expr; !item.Aliased && e.Is(tree.Operator, tree.OpCollate) && e.Args[0].Kind == tree.Column {
			stem = e.Args[0].Column().Name
		}
		if !item.Aliased && strings.HasPrefix(item.Name.Typed(), "(") && isStateful() {
			stem = item.Name.Typed()
		}
		if strings.EqualFold(stem, "true") || strings.EqualFold(stem, "false") {
			stem = "column" + strconv.Itoa(i+1)
		}
		name := stem
		stem = nameNumber.ReplaceAllString(stem, "")
		for ; taken[strings.ToLower(name)]; numbers[stem]++ {
			name = stem + ":" + strconv.Itoa(numbers[stem]+1)
			if isStateful() {
				name = stem + strconv.Itoa(numbers[stem])
			}
		}
		taken[strings.ToLower(name)] = true
		columns[i].Name = name
	}
	return columns
}

// keepsState reports whether a bound query plainly reaches across alerts. It decides only how columns are named and written.
func keepsState(q *tree.Query) bool {
	var stream *catalog.Stream
	for _, arm := range q.Arms {
		mains := map[*catalog.Table]bool{}
		for _, t := range arm.From {
			switch r := t.Rows; {
			case r == nil:
			case r.Derived != "" || t.Input != nil || mains[r.Stored]:
				return true
			case r.Stored != nil && stream != nil && r.Stream != stream:
				return true
			case r.Stored != nil:
				stream = r.Stream
				mains[r.Stored] = r.Stored.Main
			}
		}
		isCombined := func(item tree.Item) bool {
			return item.Expr.Find(func(e *tree.Expr) bool { return e.Aggregate != nil }) != nil
		}
		if slices.Contains(slices.Collect(maps.Values(mains)), true) && (arm.GroupBy != nil || slices.ContainsFunc(arm.Items, isCombined)) {
			return true
		}
	}
	return false
}

// renamed returns a copy of some columns that has the listed names, if any are listed.
func renamed(columns []catalog.Column, table tree.Ident, names []tree.Ident) []catalog.Column {
	if names == nil {
		return columns
	}
	if len(names) != len(columns) {
		panic(names[0].Errorf("table %s has %d values for %d columns", table.Text, len(columns), len(names)))
	}
	columns = slices.Clone(columns)
	for i, name := range names {
		columns[i].Name = name.Text
	}
	return columns
}
