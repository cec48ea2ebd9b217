package stateful

import "iter"

// This file has the items of a sortedState that several operators use, and the ways to read one.

// sized is a value that can estimate its memory.
type sized interface{ bytes() int }

// rowCount is a number of rows, as an item of a sortedState.
type rowCount int64

func (rowCount) bytes() int { return entryBytes / 2 }

// keptRow is a row that will be passed on with its origin, as an item of a sortedState. Its field name is stored format.
type keptRow struct{ Row storedRow }

func keepRow(r *row) keptRow {
	stored := storeRow(r)
	stored.Origin = r.origin
	return keptRow{stored}
}

func (r keptRow) bytes() int { return r.Row.bytes() + entryBytes/2 }

// get returns a copy of the item at a position.
func (s *sortedState[T]) get(key, position string) (v T, found bool) {
	e := s.page(key, 0)
	if e == nil {
		return v, false
	}
	for len(e.Value.Children) > 0 {
		child := e.Value.Children[s.childFor(&e.Value, position)]
		e = s.page(key, child.Number)
	}
	i, found := s.search(&e.Value, position)
	if found {
		v = e.Value.Items[i].Value
	}
	return v, found
}

// lastPosition returns the position of the last item of a key, which must have one.
func (s *sortedState[T]) lastPosition(key string) string {
	p := &s.page(key, 0).Value
	for len(p.Children) > 0 {
		p = &s.page(key, p.Children[len(p.Children)-1].Number).Value
	}
	return p.Items[len(p.Items)-1].Position
}

// all yields the positions and the items of a key, in order.
// The loop may replace the item that it is given, and may let state spill, but must not add or remove items of that key.
func (s *sortedState[T]) all(key string) iter.Seq2[string, T] {
	return func(yield func(string, T) bool) { s.visit(key, 0, yield) }
}

func (s *sortedState[T]) visit(key string, number uint64, yield func(string, T) bool) bool {
	e := s.page(key, number)
	if e == nil {
		return true
	}
	p := e.Value
	for _, child := range p.Children {
		if !s.visit(key, child.Number, yield) {
			return false
		}
	}
	for i := range p.Items {
		if !yield(p.Items[i].Position, p.Items[i].Value) {
			return false
		}
	}
	return true
}

// direction says on which side of a position to look.
type direction uint8

const (
	justBefore direction = iota
	atOrBefore
	justAfter
)

// nearest returns the position and the value of the nearest item on one side of a position. They are zero if there is none.
func (s *sortedState[T]) nearest(key, position string, side direction) (string, T) {
	item := s.nearestBelow(key, 0, position, side)
	return item.Position, item.Value
}

func (s *sortedState[T]) nearestBelow(key string, number uint64, position string, side direction) (item sortedItem[T]) {
	e := s.page(key, number)
	if e == nil {
		return item
	}
	p, step := &e.Value, -1
	if side == justAfter {
		step = 1
	}
	if len(p.Children) > 0 {
		for i := s.childFor(p, position); item.Position == "" && i >= 0 && i < len(p.Children); i += step {
			item = s.nearestBelow(key, p.Children[i].Number, position, side)
		}
		return item
	}
	i, found := s.search(p, position)
	switch {
	case found && side == atOrBefore:
	case found || side != justAfter:
		i += step
	}
	if i >= 0 && i < len(p.Items) {
		item = p.Items[i]
	}
	return item
}
