package stateful

import (
	"slices"

	"github.com/skysieve/skysieve/internal/data/batch"
)

// inbox is what a job knows of the messages from one sender. Its field names are stored format.
type inbox struct {
	// Record and Next are the position after the last step or row that was received.
	Record int64
	Next   int
	// Unfinished has the encoded rows of a chunk whose rest is still to come.
	Unfinished []byte
	// Watermarks has the latest watermark that a shard has sent for each input of a node.
	Watermarks map[nodeInput]int64
	// StateBytes is the size of a shard's state, as it last reported.
	StateBytes int
}

// nodeInput is one input of one of a job's nodes. Its field names are stored format.
type nodeInput struct{ Node, Port int }

func (s *splitState) inbox(from int) *inbox {
	if s.Inboxes == nil {
		s.Inboxes = map[int]*inbox{}
	}
	if s.Inboxes[from] == nil {
		s.Inboxes[from] = &inbox{}
	}
	return s.Inboxes[from]
}

// accept notes a step at a position, and returns how many of its positions have been received before.
func (in *inbox) accept(record int64, first, count int) (repeated int) {
	if record < in.Record {
		return count
	}
	if record > in.Record {
		in.Record, in.Next = record, 0
	}
	repeated = min(max(in.Next-first, 0), count)
	in.Next = max(in.Next, first+count)
	return repeated
}

// receive applies a message. If its job is stopped, or stops now, the rows that it has not processed are reported as failed.
func (rt *Runtime) receive(m *message) {
	j := rt.start(m.Job)
	if j == nil {
		return
	}
	if m.Steps == nil && j.isSplit() {
		j.Split.inbox(m.From).StateBytes = m.StateBytes
	}
	first := m.First
	for i := range m.Steps {
		s := &m.Steps[i]
		rt.resetSteps()
		j.runOrStop(func() { j.receiveStep(m, first, s) })
		if j.isStopped() {
			for _, origin := range s.origins() {
				j.reportStopped(&row{origin: origin})
			}
		}
		first += s.positions()
	}
}

// receiveStep applies what is new in a step of a message. first is the number of the step's first position.
func (j *runningJob) receiveStep(m *message, first int, s *step) {
	in := j.split().inbox(m.From)
	repeated := in.accept(m.Record, first, s.positions())
	if repeated == s.positions() {
		return
	}
	encoded := skipRows(s.Rows, repeated)
	if s.Unfinished {
		in.Unfinished = append(in.Unfinished, encoded...)
		return
	}
	if in.Unfinished != nil {
		encoded = append(in.Unfinished, encoded...)
		in.Unfinished = nil
	}
	rows := decodeRows(encoded, s.Count)

	comesBeforeUse := !j.isHome() && (s.Kind == stateStep || s.Kind == handoverStep)
	if !j.isSplit() && !comesBeforeUse {
		panic(stopf("one of its shards has lost its state"))
	}
	if j.isHome() {
		j.applyFromShard(m.From, s, rows)
	} else {
		j.applyFromHome(s, rows)
	}
}

func (j *runningJob) applyFromHome(s *step, rows []row) {
	n := j.nodes[s.Node]
	switch s.Kind {
	case rowsStep:
		n.runRows(s.Port, rows)
	case watermarkStep:
		j.Since = s.Since
		n.runWatermark(s.Port, s.Watermark)
	case staleStep:
		j.republish(s.staleKeys(rows))
	case stateStep:
		n.putState(*s, rows)
	case recallStep:
		j.returnState()
	case handoverStep:
		j.beginShard(s.Handover)
	}
}

func (j *runningJob) applyFromShard(shard int, s *step, rows []row) {
	n := j.nodes[s.Node]
	switch s.Kind {
	case rowsStep:
		n.receiveRows(s.Port, rows)
	case watermarkStep:
		j.mergeWatermark(shard, s)
	case stateStep:
		j.forwardState(step{Kind: stateStep, Node: s.Node, Container: s.Container, Types: s.Types}, rows)
	case handoverStep:
		j.noteReturned(s.Handover)
	default:
	}
}

// mergeWatermark notes a shard's watermark for an input, and passes on that of the slowest shard.
func (j *runningJob) mergeWatermark(shard int, s *step) {
	input := nodeInput{s.Node, s.Port}
	in := j.Split.inbox(shard)
	if in.Watermarks == nil {
		in.Watermarks = map[nodeInput]int64{}
	}
	in.Watermarks[input] = s.Watermark
	slowest := s.Watermark
	for other := 1; other <= j.Split.Shards; other++ {
		watermark, known := j.Split.inbox(other).Watermarks[input]
		if !known {
			return
		}
		slowest = min(slowest, watermark)
	}
	j.nodes[s.Node].receiveWatermark(s.Port, slowest)
}

// staleKeys returns the request that a staleStep and its rows stand for.
func (s *step) staleKeys(rows []row) StaleKeys {
	stale := StaleKeys{Sink: s.Port, IfPresent: s.IfPresent}
	for _, r := range rows {
		stale.Keys = append(stale.Keys, r.key)
	}
	return stale
}

// origins returns the alerts from which the step's rows come. A window's result comes from no single alert.
func (s *step) origins() []batch.Origin {
	if s.Kind != rowsStep {
		return nil
	}
	var origins []batch.Origin
	for _, r := range decodeRows(s.Rows, s.Count) {
		if r.origin.Topic != "" {
			origins = append(origins, r.origin)
		}
	}
	return slices.Compact(origins)
}

// Origins returns the alerts from which the record's rows for a job come.
func (rec *LogRecord) Origins(job string) []batch.Origin {
	var origins []batch.Origin
	for _, in := range rec.Rows {
		if rec.Taps[in.Tap].Job == job {
			origins = append(origins, originOf(rec.Places[in.Place], in.Offset))
		}
	}
	for _, m := range rec.Messages {
		if m.Job != job {
			continue
		}
		for i := range m.Steps {
			origins = append(origins, m.Steps[i].origins()...)
		}
	}
	return origins
}
