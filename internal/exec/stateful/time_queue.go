package stateful

import "iter"

// timeQueue is a priority queue that returns items in order of time, and those of equal time in the order in which they were added.
// Operators keep their timers in it: a timer is the key to look at once the watermark has passed some time.
//
// It is a binary heap. container/heap is not used because it would allocate for each item. The field names are stored format.
// Timers are often set in order of time. The heap is then a sorted list, and stays one if items are taken from its front.
type timeQueue[T any] struct {
	// Items is the heap. Once the queue has spilled, it has only the items that are in memory.
	Items []timedItem[T]
	// Added counts all the items that were ever added.
	Added int64

	// sorted is the length of Items if they are known to be in order, and otherwise zero.
	sorted int
	disk   diskQueue[T]
}

// timedItem is an entry in a timeQueue. Its field names are stored format.
type timedItem[T any] struct {
	// At is the item's time. Number is its place in the order of addition, which breaks ties.
	At, Number int64
	Item       T
}

// push adds an item.
func (q *timeQueue[T]) push(at int64, item T) {
	q.Added++
	q.add(timedItem[T]{At: at, Number: q.Added, Item: item})
}

func (q *timeQueue[T]) add(t timedItem[T]) {
	last := len(q.Items)
	q.Items = append(q.Items, t)
	if q.sorted == last && (last == 0 || q.less(last-1, last)) {
		q.sorted++
		return
	}
	q.sorted = 0
	q.siftUp(last)
}

// len returns the number of items.
func (q *timeQueue[T]) len() int { return len(q.Items) + q.disk.count }

// firstTime returns the time of the earliest item. ok is false if there is none.
func (q *timeQueue[T]) firstTime() (at int64, ok bool) {
	if q.disk.count > 0 {
		q.loadFirst()
	}
	if len(q.Items) == 0 {
		return 0, false
	}
	return q.Items[0].At, true
}

// popBefore removes and returns the earliest item, if its time is before limit.
func (q *timeQueue[T]) popBefore(limit int64) (timedItem[T], bool) {
	if at, ok := q.firstTime(); !ok || at >= limit {
		return timedItem[T]{}, false
	}
	first := q.Items[0]
	if q.sorted > 0 {
		q.Items[0] = timedItem[T]{}
		q.Items = q.Items[1:]
		q.sorted--
		return first, true
	}
	last := len(q.Items) - 1
	q.Items[0] = q.Items[last]
	q.Items[last] = timedItem[T]{} // so that the array does not keep the item alive
	q.Items = q.Items[:last]
	q.siftDown(0)
	return first, true
}

// drainBefore removes and yields, with their times, the items whose time is before limit.
// That includes any such item that is pushed during the loop.
func (q *timeQueue[T]) drainBefore(limit int64) iter.Seq2[int64, T] {
	return func(yield func(int64, T) bool) {
		for {
			first, ok := q.popBefore(limit)
			if !ok || !yield(first.At, first.Item) {
				return
			}
		}
	}
}

func (q *timeQueue[T]) less(i, j int) bool {
	a, b := &q.Items[i], &q.Items[j]
	if a.At != b.At {
		return a.At < b.At
	}
	return a.Number < b.Number
}

func (q *timeQueue[T]) siftUp(i int) {
	for i > 0 {
		parent := (i - 1) / 2
		if !q.less(i, parent) {
			return
		}
		q.Items[i], q.Items[parent] = q.Items[parent], q.Items[i]
		i = parent
	}
}

func (q *timeQueue[T]) siftDown(i int) {
	for {
		child := 2*i + 1
		if child+1 < len(q.Items) && q.less(child+1, child) {
			child++
		}
		if child >= len(q.Items) || !q.less(child, i) {
			return
		}
		q.Items[i], q.Items[child] = q.Items[child], q.Items[i]
		i = child
	}
}
