package stateful

import (
	"encoding/binary"
	"slices"
	"sort"
	"strings"
)

// maxPageItems is the number of items, or of children, above which a page of a sortedState is split in two.
const maxPageItems = 32

// sortedState holds any number of items for each key, in the order of their positions. The items of a key are a B+ tree,
// each page of which is one entry of keyed state. So the work and the memory that a change needs hardly grow with their number.
//
// A page that becomes empty is removed, and pages are never merged. The names of the exported fields are stored format.
type sortedState[T sized] struct {
	// Pages has the pages by name. A name is the key followed by the page's number, which is zero for the root.
	Pages keyedState[page[T]]

	// order compares two positions. If it is nil, they are compared as bytes.
	order func(a, b string) int
	// name is a buffer for the name of a page.
	name []byte
}

// page is a leaf, which has items, or else a branch, which has children. Its field names are stored format.
type page[T sized] struct {
	Items    []sortedItem[T]
	Children []childPage
	// Numbered, in a root, is the highest number that a page of its tree has had.
	Numbered uint64
}

// sortedItem is an item of a sortedState. Its field names are stored format.
type sortedItem[T sized] struct {
	Position string
	Value    T
}

// childPage leads from a branch to one of its children. Its field names are stored format.
type childPage struct {
	// From is the least position that belongs in the child. That of a branch's first child is ignored.
	From   string
	Number uint64
}

func (item *sortedItem[T]) bytes() int { return len(item.Position) + item.Value.bytes() }

func (c childPage) bytes() int { return entryBytes/2 + len(c.From) }

func (p *page[T]) len() int { return len(p.Items) + len(p.Children) }

func (p *page[T]) bytes() (bytes int) {
	for i := range p.Items {
		bytes += p.Items[i].bytes()
	}
	for _, child := range p.Children {
		bytes += child.bytes()
	}
	return bytes
}

func appendPageName(dst []byte, key string, number uint64) []byte {
	return binary.BigEndian.AppendUint64(append(dst, key...), number)
}

func pageName(key string, number uint64) string {
	var buffer [64]byte
	return string(appendPageName(buffer[:0], key, number))
}

// page returns the page of a key that has some number, or nil.
func (s *sortedState[T]) page(key string, number uint64) *keyedEntry[page[T]] {
	s.name = appendPageName(s.name[:0], key, number)
	return s.Pages.lookUp(s.name)
}

func (s *sortedState[T]) bytes() int { return s.Pages.bytes() }

// has reports whether a key has any item.
func (s *sortedState[T]) has(key string) bool { return s.page(key, 0) != nil }

func (s *sortedState[T]) compare(a, b string) int {
	if s.order == nil {
		return strings.Compare(a, b)
	}
	return s.order(a, b)
}

// childFor returns the index of the child of a branch in which a position belongs.
func (s *sortedState[T]) childFor(branch *page[T], position string) int {
	i, found := slices.BinarySearchFunc(branch.Children[1:], position, func(c childPage, p string) int { return s.compare(c.From, p) })
	if found {
		return i + 1
	}
	return i
}

// search returns the index at which a position is, or belongs, among the items of a leaf.
func (s *sortedState[T]) search(leaf *page[T], position string) (int, bool) {
	return sort.Find(len(leaf.Items), func(i int) int { return s.compare(position, leaf.Items[i].Position) })
}

// put adds an item, or replaces the one at its position.
func (s *sortedState[T]) put(key, position string, v T) {
	root := s.page(key, 0)
	if root == nil {
		root = s.Pages.insert(pageName(key, 0), 0, 0)
	}
	s.putBelow(key, root, root, sortedItem[T]{Position: position, Value: v})
	if root.Value.len() > maxPageItems {
		upper := s.moveToNewPage(key, root, root, maxPageItems/2)
		lower := s.moveToNewPage(key, root, root, 0)
		root.Value.Children = []childPage{lower, upper}
		s.Pages.addBytes(root, root.Value.bytes())
	}
}

// putBelow puts an item in a page or in one below it. It leaves it to the caller to split the page itself.
func (s *sortedState[T]) putBelow(key string, root, e *keyedEntry[page[T]], item sortedItem[T]) {
	p := &e.Value
	if len(p.Children) > 0 {
		i := s.childFor(p, item.Position)
		child := s.page(key, p.Children[i].Number)
		s.putBelow(key, root, child, item)
		if child.Value.len() > maxPageItems {
			p.Children = slices.Insert(p.Children, i+1, s.moveToNewPage(key, root, child, maxPageItems/2))
			s.Pages.addBytes(e, p.Children[i+1].bytes())
		}
		return
	}
	i, found := s.search(p, item.Position)
	if found {
		s.Pages.addBytes(e, -p.Items[i].bytes())
		p.Items[i] = item
	} else {
		p.Items = slices.Insert(p.Items, i, item)
	}
	s.Pages.addBytes(e, p.Items[i].bytes())
}

// moveToNewPage moves the items or the children of a page, from an index on, to a new page.
func (s *sortedState[T]) moveToNewPage(key string, root, from *keyedEntry[page[T]], index int) childPage {
	root.Value.Numbered++
	child := childPage{Number: root.Value.Numbered}
	to := s.Pages.insert(pageName(key, child.Number), 0, 0)
	if p := &from.Value; len(p.Children) > 0 {
		child.From = p.Children[index].From
		p.Children, to.Value.Children = cutSlice(p.Children, index)
	} else {
		child.From = p.Items[index].Position
		p.Items, to.Value.Items = cutSlice(p.Items, index)
	}
	s.Pages.addBytes(to, to.Value.bytes())
	s.Pages.addBytes(from, -to.Value.bytes())
	return child
}

// cutSlice returns copies of the items before an index and of the rest, which have no spare room.
func cutSlice[T any](items []T, index int) (before, rest []T) {
	return append(before, items[:index]...), append(rest, items[index:]...)
}

// remove deletes the item at a position, if there is one.
func (s *sortedState[T]) remove(key, position string) { s.removeBelow(key, 0, position) }

// removeBelow deletes an item from a page or from one below it, and reports whether the page itself is then gone.
func (s *sortedState[T]) removeBelow(key string, number uint64, position string) bool {
	e := s.page(key, number)
	if e == nil {
		return true
	}
	p := &e.Value
	if len(p.Children) > 0 {
		i := s.childFor(p, position)
		if s.removeBelow(key, p.Children[i].Number, position) {
			s.Pages.addBytes(e, -p.Children[i].bytes())
			p.Children = slices.Delete(p.Children, i, i+1)
		}
	} else if i, found := s.search(p, position); found {
		s.Pages.addBytes(e, -p.Items[i].bytes())
		p.Items = slices.Delete(p.Items, i, i+1)
	}
	if p.len() > 0 {
		return false
	}
	s.Pages.remove(pageName(key, number))
	return true
}

// clear deletes all the items of a key.
func (s *sortedState[T]) clear(key string) { s.clearBelow(key, 0) }

func (s *sortedState[T]) clearBelow(key string, number uint64) {
	name := pageName(key, number)
	e := s.Pages.get(name)
	if e == nil {
		return
	}
	for _, child := range e.Value.Children {
		s.clearBelow(key, child.Number)
	}
	s.Pages.remove(name)
}
