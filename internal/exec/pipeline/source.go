package pipeline

import (
	"context"
	"iter"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/exec/engine"
)

// Source yields the input of one batch after another. If it waits for input, it must stop waiting when ctx is done.
type Source func(ctx context.Context) iter.Seq[*Input]

// Input is the messages of one batch, and the filters to run over them.
type Input struct {
	// Filters are not compiled again while they are the same from one batch to the next.
	Filters []*engine.Filter
	// Schedule, if set, makes slow filters late. Otherwise they fail at their time limit.
	Schedule engine.Schedule
	// Release, if set, is called once the batch has been filtered. The source may then overwrite the bytes of its messages,
	// since no outcome refers to them. It is not called for a batch that is dropped because the pipeline has failed.
	Release func()

	messages   []batch.Message
	unreadable []engine.Unreadable
	bytes      int
	// extraRows counts the typed rows of each message beyond its first.
	extraRows int
}

// Add appends a message. If readErr is set, the message is not decoded, and the batch's outcome reports it as unreadable.
func (in *Input) Add(m batch.Message, readErr error) {
	in.bytes += m.Size()
	if readErr != nil {
		in.unreadable = append(in.unreadable, engine.Unreadable{Message: m, Err: readErr})
		return
	}
	if m.Rows != nil {
		in.extraRows += max(m.Rows.Count-1, 0)
	}
	in.messages = append(in.messages, m)
}

// Messages returns the messages that are to be decoded. They are valid until the batch is filtered.
func (in *Input) Messages() []batch.Message { return in.messages }

// Len returns how many messages have been added.
func (in *Input) Len() int { return len(in.messages) + len(in.unreadable) }

// Room returns how many more messages the batch may take.
func (in *Input) Room(limits batch.Limits) int {
	if in.bytes >= limits.Bytes {
		return 0
	}
	return max(limits.Alerts-in.Len()-in.extraRows, 0)
}

// FromSeq returns a source that cuts a sequence of messages into batches. Each message comes with its error, as for [Input.Add].
// There is always at least one batch, even if it is empty.
func FromSeq(messages iter.Seq2[batch.Message, error], filters []*engine.Filter, limits batch.Limits) Source {
	return func(context.Context) iter.Seq[*Input] {
		return func(yield func(*Input) bool) {
			// A batch that has been filtered passes its list of messages on to a later one.
			spare := make(chan []batch.Message, maxCores)
			input := newInput(filters, spare)
			for m, err := range messages {
				input.Add(m, err)
				if input.Room(limits) > 0 {
					continue
				}
				if !yield(input) {
					return
				}
				input = newInput(filters, spare)
			}
			yield(input)
		}
	}
}

// newInput returns an empty input. It takes a list for its messages from spare if there is one, and puts the list there when it is released.
func newInput(filters []*engine.Filter, spare chan []batch.Message) *Input {
	input := &Input{Filters: filters}
	select {
	case input.messages = <-spare:
	default:
	}
	input.Release = func() {
		select {
		case spare <- input.messages[:0]:
		default:
		}
	}
	return input
}

// FromSlice is like FromSeq, for messages that have been read already.
func FromSlice(messages []batch.Message, filters []*engine.Filter, limits batch.Limits) Source {
	return FromSeq(func(yield func(batch.Message, error) bool) {
		for _, m := range messages {
			if !yield(m, nil) {
				return
			}
		}
	}, filters, limits)
}
