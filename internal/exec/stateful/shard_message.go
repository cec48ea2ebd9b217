package stateful

// A runtime's messages depend only on its log, as its results do, and they are published and committed with those results.
// So after a crash some are sent again, exactly as they were. Each row and each other step has a position: the record that caused it,
// and its number among all that this record gave the same receiver. A receiver drops whatever is not past the last position that it had.

// messageBytes is the size at which a message, or a log record of messages, takes no more.
const messageBytes = 512 << 10

// isFull reports whether a message, or a log record of messages, has so many bytes and positions that it takes no more.
// It should be no more work than a batch is, because a worker limits the cores of those whose records take long.
func isFull(bytes, positions int) bool { return bytes >= messageBytes || positions >= chunkRows }

// message carries some of a job's work between its home and a shard. Its field names are stored format.
type message struct {
	Job string
	// From is the sender: a shard, or Home.
	From int
	// Record is the position in the sender's log of the record that caused the steps, and First is the number of the first step or row.
	Record int64
	First  int
	Steps  []step
	// StateBytes is the size of a shard's state. It is set only in a message that has no steps.
	StateBytes int

	// bytes estimates the size of the steps, and positions counts theirs.
	bytes, positions int
}

// stepKind says what a step asks for. The values are stored format.
type stepKind uint8

const (
	// rowsStep and watermarkStep are input for the Port of a Node.
	rowsStep stepKind = iota + 1
	watermarkStep
	// staleStep has keys of a view, as rows, that must be published again. Port is the view's sink.
	staleStep
	// stateStep has entries of a Node's state, as rows. See shard_state.go.
	stateStep
	// recallStep asks a shard to give up its state.
	recallStep
	// handoverStep follows the last of the state. It has the Handover.
	handoverStep
)

// step is one item of a message. Its field names are stored format.
type step struct {
	Kind       stepKind
	Node, Port int
	// Rows holds Count encoded rows. Unfinished is set if the sender's next step has further rows that must be processed with these.
	Rows       []byte
	Count      int
	Unfinished bool
	// Since is the job's jobState.Since at the Watermark.
	Watermark, Since int64
	// Container is the part of the node's state that has the entries, and Types is the gob type information of their values.
	Container string
	Types     []byte
	// IfPresent is that of the StaleKeys.
	IfPresent bool
	Handover  *handover
}

// positions returns how many positions the step takes.
func (s *step) positions() int { return max(s.Count, 1) }

// link is the way from a job in this runtime to the same job in another.
type link struct {
	job string
	to  int
}

// outbox gathers the log records that a runtime sends to its owner's other runtimes.
type outbox struct {
	records []*LogRecord
	// open has the message to which each link is adding.
	open map[link]*message
	// sent counts the positions that the record which is being applied has given each link.
	sent map[link]int
}

// beginRecord starts the numbering again for a record of the log.
func (o *outbox) beginRecord() {
	clear(o.open)
	clear(o.sent)
}

// TakeSent returns the records that the runtime has made for others since the last call. The caller must write them to the log
// in order, after the results that Sink has had so far, and before it commits the record that caused them.
func (rt *Runtime) TakeSent() []*LogRecord {
	records := rt.outbox.records
	rt.outbox.records = nil
	clear(rt.outbox.open)
	return records
}

// post adds a record to the outbox.
func (rt *Runtime) post(to int, rec *LogRecord) {
	rec.Owner = rt.Address(to)
	rt.outbox.records = append(rt.outbox.records, rec)
}

// openMessage returns the message to which the next step on a link is added.
func (j *runningJob) openMessage(l link) *message {
	rt := j.runtime
	if rt.pendingBytes > maxPendingBytes {
		rt.deliver()
	}
	box := &rt.outbox
	if m := box.open[l]; m != nil && !isFull(m.bytes, m.positions) {
		return m
	}
	if box.open == nil {
		box.open, box.sent = map[link]*message{}, map[link]int{}
	}
	m := &message{Job: j.ID, From: rt.Shard, Record: rt.keep(rt.applying), First: box.sent[l]}
	box.open[l] = m
	rt.post(l.to, &LogRecord{Messages: []*message{m}})
	return m
}

// countSent notes what has been added to a link's open message.
func (j *runningJob) countSent(l link, m *message, positions, bytes int) {
	j.runtime.outbox.sent[l] += positions
	j.runtime.pendingBytes += bytes
	m.bytes += bytes
	m.positions += positions
}

// stepBytes estimates the size of a step, apart from its rows.
const stepBytes = 32

// sendStep sends a step that has no rows. Like a result, it is not made if it has been published before.
func (j *runningJob) sendStep(to int, s step) {
	if !j.reports() {
		return
	}
	l := link{j.ID, to}
	if s.Kind == recallStep {
		delete(j.runtime.outbox.open, l) // see isRecall
	}
	m := j.openMessage(l)
	m.Steps = append(m.Steps, s)
	j.countSent(l, m, 1, stepBytes)
}

func (j *runningJob) sendToAll(shards int, s step) {
	for shard := 1; shard <= shards; shard++ {
		j.sendStep(shard, s)
	}
}

// sendRows sends rows in steps that are like head.
func (j *runningJob) sendRows(to int, head step, rows []row) {
	chunk := make([]*row, len(rows))
	for i := range rows {
		chunk[i] = &rows[i]
	}
	j.sendChunk(to, head, chunk)
}

// sendChunk sends rows. If they are input for a node, the receiver processes them together, however many messages they take.
// Small chunks for the same input are joined, so that SQLite gets many rows at once.
func (j *runningJob) sendChunk(to int, head step, rows []*row) {
	l := link{j.ID, to}
	for len(rows) > 0 && j.reports() {
		m := j.openMessage(l)
		last := len(m.Steps) - 1
		if last < 0 || !m.Steps[last].takesMore(&head, len(rows)) {
			m.Steps = append(m.Steps, head)
			j.countSent(l, m, 0, stepBytes+len(head.Types))
		}
		s := &m.Steps[len(m.Steps)-1]
		before, count := len(s.Rows), 0
		for count < len(rows) && (count == 0 || m.bytes+len(s.Rows)-before < messageBytes) {
			s.Rows = appendRow(s.Rows, rows[count])
			count++
		}
		rows = rows[count:]
		s.Count += count
		s.Unfinished = len(rows) > 0 && s.Kind == rowsStep
		j.countSent(l, m, count, len(s.Rows)-before)
	}
}

// takesMore reports whether some rows that would go in a step like head can be added to this one.
func (s *step) takesMore(head *step, rows int) bool {
	isAlike := s.Kind == rowsStep && head.Kind == rowsStep && s.Node == head.Node && s.Port == head.Port
	return isAlike && s.Count+rows <= chunkRows
}

// isRecall reports whether the message begins with a recall. It must then be the first in its log record,
// so that the shard can commit all its earlier results before it gives its keys to another.
func (m *message) isRecall() bool { return len(m.Steps) > 0 && m.Steps[0].Kind == recallStep }

// Coalesce joins the records from [Runtime.TakeSent] that go to the same runtime, as far as their size allows.
// Each record costs a round trip to Kafka, and one batch of input may give a shard only a few rows.
func Coalesce(records []*LogRecord) []*LogRecord {
	type filling struct {
		record           *LogRecord
		bytes, positions int
	}
	var joined []*LogRecord
	last := map[string]*filling{} // by the receiver
	for _, rec := range records {
		into := last[rec.Owner]
		hasRoom := into != nil && into.record.Messages != nil && !isFull(into.bytes, into.positions)
		if !hasRoom || rec.Messages == nil || rec.Messages[0].isRecall() {
			into = &filling{record: new(*rec)}
			into.record.Messages = nil
			last[rec.Owner] = into
			joined = append(joined, into.record)
		}
		for _, m := range rec.Messages {
			into.record.Messages = append(into.record.Messages, m)
			into.bytes += entryBytes + m.bytes
			into.positions += m.positions
		}
	}
	return joined
}

// SentBytes estimates the size of a record from [Runtime.TakeSent].
func (rec *LogRecord) SentBytes() int {
	bytes := 0
	for _, m := range rec.Messages {
		bytes += entryBytes + m.bytes
	}
	for _, stale := range rec.Stale {
		for _, key := range stale.Keys {
			bytes += stepBytes + len(key)
		}
	}
	return bytes
}
