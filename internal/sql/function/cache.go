package function

import (
	"strings"
	"sync"
	"sync/atomic"
)

// cache keeps compiled patterns for the next row. It is emptied when it is full.
type cache[T any] struct {
	compile func(string) (T, error)
	// recent has the last pattern of each length, modulo its size. A query's few patterns are thus found with no lock and no hash.
	recent   [32]atomic.Pointer[cached[T]]
	lock     sync.Mutex
	compiled map[string]*cached[T]
}

type cached[T any] struct {
	text string
	made T
}

func (c *cache[T]) get(text string) (made T, err error) {
	slot := &c.recent[len(text)%len(c.recent)]
	entry := slot.Load()
	if entry == nil || entry.text != text {
		if entry, err = c.find(text); err != nil {
			return made, err
		}
		slot.Store(entry)
	}
	return entry.made, nil
}

func (c *cache[T]) find(text string) (*cached[T], error) {
	const capacity = 1000
	c.lock.Lock()
	defer c.lock.Unlock()
	if found, ok := c.compiled[text]; ok {
		return found, nil
	}
	text = strings.Clone(text) // it may be a part of something much larger
	made, err := c.compile(text)
	if err != nil {
		return nil, err
	}
	if c.compiled == nil || len(c.compiled) == capacity {
		c.compiled = map[string]*cached[T]{}
	}
	c.compiled[text] = &cached[T]{text, made}
	return c.compiled[text], nil
}
