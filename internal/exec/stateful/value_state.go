package stateful

// valueState is keyed state that holds one string for each row key, and that expires after the retention of its node.
type valueState struct {
	// Keys is the state. The name is stored format.
	Keys keyedState[string]

	// emitsDeletes makes the node emit a delete for each key that expires.
	emitsDeletes bool
}

func (s *valueState) bytes() int { return s.Keys.bytes() }

func (s *valueState) expiry(n *node) expiry[string] {
	if s.emitsDeletes && n.spec.Retention > 0 {
		return expiryWithDeletes(n, &s.Keys, n.spec.Retention)
	}
	return expiry[string]{retention: n.spec.Retention}
}

// fireTimers expires the keys whose retention the watermark has passed.
func (s *valueState) fireTimers(n *node, watermark int64) { s.Keys.fireTimers(watermark, s.expiry(n)) }

// touch returns the entry for a row's key, and creates it if the key is new or has expired. It may settle the node.
func (s *valueState) touch(n *node, r *row) (e *keyedEntry[string], isNew bool) {
	n.settleIfFull()
	return s.Keys.touch(n, r.key, r.partitionTime, r.unconfirmed, s.expiry(n))
}

// update sets the value of an entry, and reports whether it differs from the previous one.
func (s *valueState) update(e *keyedEntry[string], v string) bool {
	changed := e.Value != v
	s.Keys.addBytes(e, len(v)-len(e.Value))
	e.Value = v
	return changed
}
