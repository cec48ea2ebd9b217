package kafka

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/twmb/franz-go/pkg/kgo"
)

// A buffer holds one expanded batch, and so the keys, values and headers of all its records. It has one owner at a time:
//
//  1. The decompressor takes it from the pool, and lists it among the client's fetched buffers.
//  2. When Poll returns the first of its records, the consumer takes it off that list, and makes it a loan.
//  3. The last call of Release for those records puts it back in the pool.
//
// Whatever is forgotten on the way is left to the garbage collector. That is always safe.
// The client's own Record.Recycle would do the same, but it clears each buffer, which costs a twelfth of a worker's time.

// loan is a buffer whose records are in use.
type loan struct {
	buffer []byte
	// users counts the polled records that have not been released, and one more while further records may be polled.
	users atomic.Int64
	// ctx is the Context of each of those records, by which Release finds the loan.
	ctx context.Context
}

type loanKey struct{}

func (l *loan) release() {
	if l.users.Add(-1) == 0 {
		recycle(l.buffer)
	}
}

// Release lets the memory of some polled records be used again. Nothing may read them afterwards, nor any [Message] that was
// made of them, since other records will overwrite their bytes. A record that is never released is ordinary garbage.
func Release(records []*kgo.Record) {
	for _, r := range records {
		if r.Context == nil {
			continue
		}
		if l, isLent := r.Context.Value(loanKey{}).(*loan); isLent {
			*r = kgo.Record{}
			l.release()
		}
	}
}

// lender ties the records that a consumer polls to their buffers.
type lender struct {
	fetched *fetchedBuffers
	// open has the loan of each partition's latest record. A partition's records come in order, so its earlier loans get no more.
	open map[topicPartition]*loan
}

// lend adds each of a partition's records to the loan of its buffer, if that came from the pool.
func (n *lender) lend(p topicPartition, records []*kgo.Record) {
	l := n.open[p]
	for _, r := range records {
		data := someBytesOf(r)
		if len(data) == 0 || r.Attrs.CompressionType() == 0 {
			continue
		}
		if l == nil || locate(l.buffer, data) != 0 {
			buffer := n.fetched.take(data)
			if buffer == nil {
				continue
			}
			if l != nil {
				l.release()
			}
			l = &loan{buffer: buffer}
			l.ctx = context.WithValue(context.Background(), loanKey{}, l)
			l.users.Store(1)
			n.open[p] = l
		}
		l.users.Add(1)
		r.Context = l.ctx
	}
}

// someBytesOf returns a part of a record that is not empty, if it has one.
func someBytesOf(r *kgo.Record) []byte {
	if len(r.Value) > 0 {
		return r.Value
	}
	for _, h := range r.Headers {
		if len(h.Value) > 0 {
			return h.Value
		}
	}
	return r.Key
}

// fetchedBuffers lists the buffers of one client from which no record has been polled yet. It is safe for concurrent use.
type fetchedBuffers struct {
	mu      sync.Mutex
	buffers [][]byte // by address
	bytes   int
}

func (f *fetchedBuffers) add(buffer []byte) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.bytes > workerFetchBytes { // some are never polled, such as those of aborted transactions
		f.buffers, f.bytes = nil, 0
	}
	i, _ := slices.BinarySearchFunc(f.buffers, buffer, locate)
	f.buffers = slices.Insert(f.buffers, i, buffer)
	f.bytes += cap(buffer)
}

// take removes the buffer that holds some data, and returns it. It returns nil if there is none.
func (f *fetchedBuffers) take(data []byte) []byte {
	f.mu.Lock()
	defer f.mu.Unlock()
	i, found := slices.BinarySearchFunc(f.buffers, data, locate)
	if !found {
		return nil
	}
	buffer := f.buffers[i]
	f.buffers = slices.Delete(f.buffers, i, i+1)
	f.bytes -= cap(buffer)
	return buffer
}

// locate returns 0 if data is a part of buffer, and otherwise says whether buffer comes before or after it in memory.
// The client does not say which batch a record came from, so only its address can. Go never moves what is on the heap.
func locate(buffer, data []byte) int {
	start := uintptr(unsafe.Pointer(unsafe.SliceData(buffer)))
	at := uintptr(unsafe.Pointer(unsafe.SliceData(data)))
	if start <= at && at < start+uintptr(len(buffer)) {
		return 0
	}
	return cmp.Compare(start, at)
}
