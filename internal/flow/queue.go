package flow

import "cmp"

// queue gives items in order of time, and those of one time in the order that they came.
// It is a heap of its own because container/heap would box each item, and could not be stored.
type queue[T any] struct {
	Items []due[T]
	Added int64
}

type due[T any] struct {
	At, Number int64
	Item       T
}

func (q *queue[T]) before(i, j int) bool {
	return cmp.Or(cmp.Compare(q.Items[i].At, q.Items[j].At), cmp.Compare(q.Items[i].Number, q.Items[j].Number)) < 0
}

func (q *queue[T]) add(at int64, item T) {
	q.Added++
	q.Items = append(q.Items, due[T]{at, q.Added, item})
	for i := len(q.Items) - 1; i > 0 && q.before(i, (i-1)/2); i = (i - 1) / 2 {
		q.Items[i], q.Items[(i-1)/2] = q.Items[(i-1)/2], q.Items[i]
	}
}

// take returns the first item, if its time is before limit.
func (q *queue[T]) take(limit int64) (first due[T], ok bool) {
	last := len(q.Items) - 1
	if last < 0 || q.Items[0].At >= limit {
		return first, false
	}
	first, q.Items[0], q.Items[last] = q.Items[0], q.Items[last], due[T]{}
	q.Items = q.Items[:last]
	for i, child := 0, 1; child < last; i, child = child, 2*child+1 {
		if child+1 < last && q.before(child+1, child) {
			child++
		}
		if !q.before(child, i) {
			break
		}
		q.Items[i], q.Items[child] = q.Items[child], q.Items[i]
	}
	return first, true
}

// drain yields the items whose time is before limit, those that are added meanwhile too.
func (q *queue[T]) drain(limit int64) func(func(int64, T) bool) {
	return func(yield func(int64, T) bool) {
		for first, ok := q.take(limit); ok && yield(first.At, first.Item); first, ok = q.take(limit) {
		}
	}
}

// keyed is state by key, which is forgotten when a key has had no row for some time.
type keyed[T any] struct {
	Entries map[string]*entry[T]
	Timers  queue[string]
	Now     int64
	Bytes   int
}

type entry[T any] struct {
	Value T
	// Touched is the time of its last row, and Timer that for which its one live timer is set.
	Touched, Timer int64
	Bytes          int
}

// touch returns a key's entry, and whether it is new. A retention of zero is for ever.
func (k *keyed[T]) touch(key string, retention int64) (e *entry[T], fresh bool) {
	if e = k.Entries[key]; e == nil {
		if k.Entries == nil {
			k.Entries = map[string]*entry[T]{}
		}
		e, fresh = &entry[T]{Timer: k.Now + retention}, true
		k.Entries[key] = e
		k.grow(e, entryBytes+len(key))
		if retention > 0 {
			k.Timers.add(e.Timer, key)
		}
	}
	e.Touched = k.Now
	return e, fresh
}

func (k *keyed[T]) grow(e *entry[T], bytes int) { e.Bytes, k.Bytes = e.Bytes+bytes, k.Bytes+bytes }

func (k *keyed[T]) remove(key string) {
	if e := k.Entries[key]; e != nil {
		k.Bytes -= e.Bytes
		delete(k.Entries, key)
	}
}

// expire moves the time on, and tells gone, if it is set, of each key that is forgotten. The end of the input forgets none.
func (k *keyed[T]) expire(now, retention int64, gone func(key string, last T)) {
	if now <= k.Now || now >= ever/2 {
		return
	}
	k.Now = now
	for at, key := range k.Timers.drain(now) {
		switch e := k.Entries[key]; {
		case e == nil || e.Timer != at:
		case e.Touched+retention >= now:
			e.Timer = e.Touched + retention
			k.Timers.add(e.Timer, key)
		default:
			k.remove(key)
			if gone != nil {
				gone(key, e.Value)
			}
		}
	}
}

func (k *keyed[T]) size() int { return k.Bytes }
