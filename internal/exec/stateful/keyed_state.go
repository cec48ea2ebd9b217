package stateful

// keyedState holds one value for each key. A key can expire when it has had no row for some time, like state with a TTL in Flink.
// The zero value is empty. An operator holds it in an exported field, and reaches its entries only through its methods.
//
// An entry may be changed in place. A pointer to it is valid until the operator returns, or calls [node.settle].
// The field names are stored format.
type keyedState[T any] struct {
	// Entries has the state of each encoded key that is in memory.
	Entries map[string]*keyedEntry[T]
	// Timers has the keys by the time at which they may expire. A new row does not move its key's timer.
	// Instead, a timer that fires too early is set again.
	Timers timeQueue[string]
	// Now is the latest event time seen so far, in a row or in a watermark.
	Now int64
	// Bytes is the sum of the entries' Bytes.
	Bytes int

	// lastRowTime is the time of the last row, if the input is files. Their state is never stored.
	lastRowTime int64
	disk        diskMap[*keyedEntry[T]]
}

// keyedEntry is the state of one key. Its field names are stored format.
type keyedEntry[T any] struct {
	Value T
	// Touched is the event time at which the key last had a row.
	Touched int64
	// Timer is the time of the key's current timer. Any other timer for the key is left over from an earlier entry.
	Timer int64
	// Bytes estimates the memory that the entry takes.
	Bytes int
}

// expiry says when the keys of a keyedState expire. With the zero value, they never do.
type expiry[T any] struct {
	// retention is how long a key lasts after its last row. Zero means for ever.
	retention int64
	// onExpire, if it is set, is called with each key that has expired and its last value.
	onExpire func(key string, last T)
}

// expiryWithDeletes returns an expiry that makes the node emit a delete for each key that expires.
// If the state's values are strings, they are taken to be encoded, and each delete carries the last one as its data.
func expiryWithDeletes[T any](n *node, state *keyedState[T], retention int64) expiry[T] {
	return expiry[T]{retention: retention, onExpire: func(key string, last T) {
		data, _ := any(last).(string)
		n.emit(row{key: key, data: data, deleted: true, time: state.Now, clock: state.Now, partitionTime: state.Now})
	}}
}

func (s *keyedState[T]) entries() stateMap[*keyedEntry[T]] {
	return stateMap[*keyedEntry[T]]{cache: &s.Entries, disk: &s.disk, size: keyedEntrySize[T]}
}

func keyedEntrySize[T any](_ string, e *keyedEntry[T]) int { return e.Bytes }

func (s *keyedState[T]) containers() map[string]container {
	return map[string]container{"Entries": keyedEntries[T]{s.entries(), s}}
}

// get returns the entry of a key, or nil. It does not count as a row for the key's retention.
func (s *keyedState[T]) get(key string) *keyedEntry[T] {
	e := s.Entries[key]
	if e == nil && s.disk.count > 0 {
		e, _ = s.entries().get(key)
	}
	return e
}

// lookUp is get for a key that is in a buffer. It makes no copy of the key unless it must read the disk.
func (s *keyedState[T]) lookUp(key []byte) *keyedEntry[T] {
	e := s.Entries[string(key)]
	if e == nil && s.disk.count > 0 {
		return s.get(string(key))
	}
	return e
}

// put adds a whole entry for a key that is absent. It sets no timer.
func (s *keyedState[T]) put(key string, e *keyedEntry[T]) {
	s.entries().add(key, e)
	s.Bytes += e.Bytes
}

// len returns the number of keys.
func (s *keyedState[T]) len() int { return len(s.Entries) + s.disk.count - len(s.disk.outdated) }

// touch returns the entry of a key that has a row at the time now, and creates it if the key is new or has expired.
//
// now is the time in the row's own partition. Another partition may happen to have been read further,
// and that must not decide whether the key is still remembered.
// unconfirmed is the part of now that no other record bears out. It counts only for the row's own key.
func (s *keyedState[T]) touch(n *node, key string, now, unconfirmed int64, exp expiry[T]) (e *keyedEntry[T], isNew bool) {
	if n.job.runtime.opts.Files {
		s.lastRowTime = now
		s.expireBefore(now-unconfirmed, exp, false) // files are one sequence, so the time in the row's partition holds for all keys
	} else {
		s.Now = max(s.Now, now)
	}
	e = s.get(key)
	if e != nil && exp.retention > 0 && e.Touched+exp.retention < now {
		s.expire(key, exp)
		e = nil
	}
	if e == nil {
		return s.insert(key, now, exp.retention), true
	}
	e.Touched = max(e.Touched, now)
	return e, false
}

// insert adds an entry with the zero value, and sets its timer.
func (s *keyedState[T]) insert(key string, now, retention int64) *keyedEntry[T] {
	e := &keyedEntry[T]{Touched: now, Timer: now + retention, Bytes: entryBytes + len(key)}
	s.put(key, e)
	if retention > 0 {
		s.Timers.push(e.Timer, key)
	}
	return e
}

// bytes estimates the memory that the entries and their timers take.
func (s *keyedState[T]) bytes() int { return s.Bytes + s.Timers.len()*entryBytes/2 }

// addBytes notes that an entry has grown or, if bytes is negative, shrunk.
func (s *keyedState[T]) addBytes(e *keyedEntry[T], bytes int) {
	e.Bytes += bytes
	s.Bytes += bytes
}

// remove deletes a key, which must be present.
func (s *keyedState[T]) remove(key string) {
	s.Bytes -= s.get(key).Bytes
	delete(s.Entries, key)
}

// expire deletes a key, which must be present, and calls onExpire.
func (s *keyedState[T]) expire(key string, exp expiry[T]) {
	last := s.get(key).Value
	s.remove(key)
	if exp.onExpire != nil {
		exp.onExpire(key, last)
	}
}

// fireTimers expires the keys whose retention the watermark has passed. It may settle the node.
func (s *keyedState[T]) fireTimers(watermark int64, exp expiry[T]) {
	s.expireBefore(watermark, exp, true)
}

// expireBefore expires the keys whose retention the watermark has passed.
// The end of the input only confirms the time of the last row, since no later record can contradict that.
func (s *keyedState[T]) expireBefore(watermark int64, exp expiry[T], maySettle bool) {
	// The end of the input is maxTime, less the output delay of any operator upstream.
	if watermark >= maxTime/2 {
		if s.lastRowTime == 0 {
			return
		}
		watermark = s.lastRowTime
	}
	s.Now = max(s.Now, watermark)
	if s.Timers.len() == 0 {
		return
	}
	for at, key := range s.Timers.drainBefore(watermark) {
		if maySettle && s.disk.node != nil {
			s.disk.node.settleIfFull()
		}
		e := s.get(key)
		if e == nil || e.Timer != at {
			continue // the entry that set this timer was removed
		}
		deadline := e.Touched + exp.retention
		if deadline < watermark {
			s.expire(key, exp)
			continue
		}
		e.Timer = deadline
		s.Timers.push(deadline, key)
	}
}
