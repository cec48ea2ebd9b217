package previews

import (
	"cmp"
	"slices"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/infra/wire"
	"github.com/skysieve/skysieve/internal/service/match"
)

// tally counts the results of one query in a backtest.
type tally struct {
	wire.Catch
	// uid is the UID under which the query runs.
	uid string
	// objects holds the objects or keys that have a result which has not been deleted.
	objects map[string]bool
	// traced holds the alerts to which results from state were traced. untraced is set if some result could not be traced.
	traced   map[batch.Origin]bool
	untraced bool
	doubts   engine.Doubts
}

func newTally(uid string) *tally {
	return &tally{uid: uid, objects: map[string]bool{}, traced: map[batch.Origin]bool{}, doubts: engine.Doubts{}}
}

// add counts the query's part of an outcome, and calls emit for each of its results.
func (t *tally) add(o *engine.Outcome, emit func(*engine.Result)) {
	var previous *engine.Result
	for i := range o.Results {
		r := &o.Results[i]
		if r.Filter.UID != t.uid {
			continue
		}
		t.countAlert(r, previous)
		previous = r
		t.Results++
		t.Bytes += int64(r.Size())
		if r.Change != nil {
			t.State = true
		}
		if r.Op() == engine.Delete {
			delete(t.objects, objectOf(r))
		} else {
			t.objects[objectOf(r)] = true
		}
		emit(r)
	}
	t.Objects = len(t.objects)
	for _, failure := range o.Failures {
		if failure.Filter.UID == t.uid {
			t.Failed += len(failure.Alerts)
			t.Error = failure.Err.Error()
		}
	}
	for _, d := range o.Doubts {
		if d.Filter.UID == t.uid {
			t.doubts.Add(d.About, d.Message)
		}
	}
	for _, late := range o.Late {
		if late.Filter.UID == t.uid {
			t.Late++
		}
	}
}

// countAlert counts the alert of a result as matched, unless it has been counted already.
func (t *tally) countAlert(r, previous *engine.Result) {
	origin := r.Alert.Origin
	switch {
	case r.Change == nil: // a plain filter gives the results of one alert one after another
		if previous == nil || previous.Alert != r.Alert {
			t.Matched++
		}
	case r.Op() == engine.Delete:
	case origin.Topic == "":
		t.untraced = true
	case !t.traced[origin]:
		t.traced[origin] = true
		t.Matched++
	}
}

// objectOf identifies the object of a result by its key or, if it has none, by the place of its record in Kafka.
func objectOf(r *engine.Result) string { return cmp.Or(r.Alert.Key, r.Alert.Origin.String()) }

// copyMatch returns a result with its own copy of row, so that it can be kept after its batch.
// The copy has a name only if it comes from one output of an application.
func copyMatch(r *engine.Result, row []byte) wire.Match {
	m := match.Of(r)
	m.Row = slices.Clone(row)
	if m.Name == r.Filter.UID {
		m.Name = ""
	}
	return m
}
