package stateful

import "slices"

// latestJoin joins each row of a stream, on the left, to the rows that a view, on the right, has at that moment.
// Flink calls this a processing-time temporal join. A change to the view emits nothing.
// With a versionBuffer, the moment is the row's event time instead. The names of the exported fields are stored format.
type latestJoin struct {
	joiner

	// Rows has the encoded rows of the view, by the view's key. It leaves out those whose join key has a NULL.
	Rows map[string]string
	// Index has, for each join key, the sorted keys of the rows that have it.
	Index map[string][]string
	// Bytes estimates the memory that Rows and Index take.
	Bytes int
	// Buffer is used only if the join is by event time.
	Buffer versionBuffer

	rowsOnDisk  diskMap[string]
	indexOnDisk diskMap[[]string]
}

func newLatestJoin(shared joiner) *latestJoin {
	return &latestJoin{joiner: shared}
}

func (o *latestJoin) rows() stateMap[string] {
	return stateMap[string]{cache: &o.Rows, disk: &o.rowsOnDisk, size: textEntrySize}
}

func (o *latestJoin) index() stateMap[[]string] {
	return stateMap[[]string]{cache: &o.Index, disk: &o.indexOnDisk, size: func(_ string, keys []string) int { return entryBytes * len(keys) }}
}

func (o *latestJoin) containers() map[string]container {
	return map[string]container{"Rows": o.rows(), "Index": o.index()}
}

func (o *latestJoin) stateBytes() int { return o.Bytes + o.Buffer.bytes() }

func (o *latestJoin) processRows(n *node, side int, rows []row) {
	if o.spec.Versioned {
		o.Buffer.hold(n, side, rows, o.spec.Keys)
	} else {
		o.join(n, side, rows)
	}
}

func (o *latestJoin) processWatermark(n *node, watermark int64) {
	o.Buffer.release(n, watermark, o.join)
}

// join applies rows of the view, or joins rows of the stream.
func (o *latestJoin) join(n *node, side int, rows []row) {
	if side == rightSide {
		for _, r := range rows {
			n.settleIfFull()
			o.removeViewRow(r.key)
			if !r.deleted {
				o.addViewRow(r.key, r.data)
			}
		}
		return
	}
	for len(rows) > 0 {
		done := o.joinChunk(n, rows)
		rows = rows[done:]
	}
}

// joinChunk joins as many of the stream's rows as give about chunkRows candidates, and returns how many that was.
func (o *latestJoin) joinChunk(n *node, rows []row) int {
	var candidates []row
	var ends []int // for each row of the stream, the index after its last candidate
	for _, r := range rows {
		n.settleIfFull()
		if key, canMatch := o.joinKey(r.data); canMatch {
			viewKeys, _ := o.index().get(key)
			for _, viewKey := range viewKeys {
				data, _ := o.rows().get(viewKey)
				candidates = append(candidates, joinRows(leftSide, r, storedRow{Data: data, ID: viewKey}))
			}
		}
		ends = append(ends, len(candidates))
		if len(candidates) >= chunkRows {
			break
		}
	}

	passed := o.checkCondition(n, candidates)
	start := 0
	for i, end := range ends {
		matched := false
		for c := start; c < end; c++ {
			if passed[c] {
				matched = true
				n.emit(candidates[c])
			}
		}
		if !matched && o.spec.Outer[leftSide] {
			n.emit(o.padWithNulls(leftSide, rows[i]))
		}
		start = end
	}
	return len(ends)
}

func (o *latestJoin) addViewRow(viewKey, data string) {
	key, canMatch := o.joinKey(data)
	if !canMatch {
		return
	}
	viewKeys, _ := o.index().get(key)
	at, _ := slices.BinarySearch(viewKeys, viewKey)
	o.index().add(key, slices.Insert(viewKeys, at, viewKey))
	o.rows().add(viewKey, data)
	o.Bytes += 2*entryBytes + len(viewKey) + len(data)
}

func (o *latestJoin) removeViewRow(viewKey string) {
	data, ok := o.rows().get(viewKey)
	if !ok {
		return
	}
	key, _ := o.joinKey(data)
	viewKeys, _ := o.index().get(key)
	at, _ := slices.BinarySearch(viewKeys, viewKey)
	if len(viewKeys) == 1 {
		o.index().remove(key)
	} else {
		o.index().add(key, slices.Delete(viewKeys, at, at+1))
	}
	o.rows().remove(viewKey)
	o.Bytes -= 2*entryBytes + len(viewKey) + len(data)
}
