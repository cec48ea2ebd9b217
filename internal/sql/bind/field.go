package bind

import (
	"cmp"
	"slices"
	"strings"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// A STRUCT, an ARRAY and a MAP are held as JSON text. This file binds the reading of their parts.

// readAs returns an expression that converts JSON text to a value of some type, after following a path of fields.
func readAs(t catalog.Type, document *tree.Expr, path ...*tree.Expr) *tree.Expr {
	args := []*tree.Expr{document}
	if document.Is(tree.Call, "field_json") {
		args = document.Args // One call follows the whole path.
	}
	read := call(t, "field_"+strings.ToLower(t.Base.String()), slices.Concat(args, path)...)
	if t.Precision > 0 {
		return call(t, "decimal_round", read, integer(t.Precision), integer(t.Scale))
	}
	return read
}

// fields returns the field of a record that is at the end of a path. Fields match in any letter case.
func (b *binder) fields(record *tree.Expr, path []tree.Ident) *tree.Expr {
	isRenamed := len(path) > 0 && b.isRenamed(record)
	for _, name := range path {
		if record.Type.Keyed {
			record = readAs(*record.Type.Element, record, text(name.Text))
			continue
		}
		declared := record.Type.Fields
		if declared == nil {
			record = readAs(catalog.Type{}, record, text(name.Text))
			continue
		}
		i := indexOf(declared, name.Text)
		if i >= 0 {
			record = readAs(declared[i].FullType(), record, text(declared[i].Name))
			continue
		}
		unknown := name.Errorf("%s has no field %.100s", describe(record), name.Text).Suggest(name.Text, namesOf(declared))
		if !isRenamed {
			panic(unknown)
		}
		b.add(unknown)
		record = readAs(catalog.Type{}, record, text(name.Text))
	}
	return record
}

// isRenamed reports whether a record is a column under another name than it was declared with.
// Stored queries may read fields that are not declared from such a column.
func (b *binder) isRenamed(record *tree.Expr) bool {
	column := record.Column()
	return column != nil && record.Relation.Stored == nil &&
		!slices.ContainsFunc(b.All, func(s *catalog.Stream) bool { return s.Identity == nil && s.Tables[0].Column(column.Name) >= 0 })
}

// describe names a value in a message.
func describe(e *tree.Expr) string {
	switch {
	case e.Kind == tree.Column:
		return e.Column().Name
	case e.Is(tree.Call, "field_json") && len(e.Args) > 1:
		return last(e.Args).Value.Text()
	case e.IsTyped() && len(e.Typed()) <= 60 && !strings.Contains(e.Typed(), "\n"):
		return e.Typed()
	}
	return "this value"
}

// arrow binds record->name and (record).name. After an expression that is not known to have fields, a name that is a column
// gives a JSON path, as in SQLite.
func (b *binder) arrow(e *tree.Expr, in *scope) *tree.Expr {
	record, name := b.expr(e.Args[0], in), e.Args[1]
	isRecord := e.Text == "." || e.Args[0].Is(tree.Name) || record.Type.Fields != nil || record.Is(tree.Call, "field_any", "field_json")
	if !isRecord && b.findName(name, in) != nil {
		return operator(catalog.TypeOf(value.JSON), "->", record, b.expr(name, in))
	}
	if record.Type.Element != nil && !record.Type.Keyed {
		b.warn(name.Span, describe(record)+" is an ARRAY, which has no fields, so this is always NULL", "Choose an element first, as in a[1]->b, or use UNNEST.")
	}
	return b.fields(record, name.Path)
}

// subscript binds container[key]. An ARRAY is counted from 1, and in ksqlDB also from -1 at its end. The keys of a MAP match exactly.
func (b *binder) subscript(e, container, key *tree.Expr) *tree.Expr {
	t := container.Type
	switch {
	case t.Fields != nil && isConstant(key, value.KindText) && indexOf(t.Fields, key.Value.Text()) >= 0:
		return b.fields(container, []tree.Ident{tree.Named(key.Value.Text())})
	case t.Fields != nil && isConstant(key, value.KindInt) && key.Value.Int() >= 1 && key.Value.Int() <= int64(len(t.Fields)):
		return b.fields(container, []tree.Ident{tree.Named(t.Fields[key.Value.Int()-1].Name)})
	case t.Fields != nil && isConstant(key, value.KindText):
		b.warn(key.Span, describe(container)+" is not declared to have a field "+key.Value.Text(), "Its fields are "+strings.Join(namesOf(t.Fields), ", ")+".")
	case !t.Keyed && isConstant(key, value.KindInt) && key.Value.Int() == 0:
		panic(key.Errorf("a subscript is a number from 1, or a quoted key"))
	}
	if t.Element == nil && isConstant(key, value.KindText) {
		return operator(catalog.Type{}, "->>", container, key)
	}
	fromEnd := tree.Constant(value.Bool(b.meaning.Dialect != catalog.Flink))
	element := tree.NewCall(value.JSON, "json_at", container, key, fromEnd).At(e.Span)
	return readAs(*cmp.Or(t.Element, &catalog.Type{}), element)
}
