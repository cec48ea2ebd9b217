package batcher

import (
	"fmt"
	"math"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/format/decode"
)

// identityColumns has the indexes, in a survey's first table, of the columns that its catalog.Identity names.
type identityColumns struct {
	alert, time, ra, dec int
	object               []int
}

func newIdentityColumns(stream *catalog.Stream) identityColumns {
	id, index := stream.Identity, stream.Tables[0].Column
	columns := identityColumns{alert: index(id.Alert), time: index(id.Time), ra: index(id.RA), dec: index(id.Dec)}
	for _, name := range id.Object {
		columns.object = append(columns.object, index(name))
	}
	return columns
}

// identify fills in the id, object, position and time of a survey's alert. It does nothing for a declared stream.
func (b *Batcher) identify(alert *batch.Alert, r *decode.Record) error {
	id := b.stream.Identity
	if id == nil {
		return nil
	}
	main := b.loaders[0]
	if len(main.selected) == 0 {
		return fmt.Errorf("not an alert of the stream %s: it has no %s", b.stream.Name, b.stream.Tables[0].From[0].Path)
	}
	alertID := main.firstValue(r, b.identity.alert)
	if alertID.IsNull() {
		return fmt.Errorf("the alert has no %s", id.Alert)
	}
	observed := main.firstValue(r, b.identity.time)
	if observed.IsNull() {
		return fmt.Errorf("the alert has no %s", id.Time)
	}

	alert.ID = alertID.Text()
	if id.RA != "" {
		alert.Position = position(main.firstValue(r, b.identity.ra), main.firstValue(r, b.identity.dec))
	}
	for _, column := range b.identity.object {
		objectID := main.firstValue(r, column)
		if isID(objectID) {
			alert.Key = objectID.Text()
			break
		}
	}
	alert.Time = id.ToTime(observed.Real())
	if alert.Clock.IsZero() {
		alert.Clock = alert.Time
	}
	return nil
}

// isID reports whether a value can be an id. Some producers write 0 where there is none.
func isID(v value.Value) bool { return !v.IsNull() && v != value.Int(0) }

// position returns the zero Position if a coordinate is NULL or out of range.
func position(ra, dec value.Value) batch.Position {
	if !ra.IsNull() && !dec.IsNull() && math.Abs(ra.Real()) <= 360 && math.Abs(dec.Real()) <= 90 {
		return batch.Position{RA: ra.Real(), Dec: dec.Real()}
	}
	return batch.Position{}
}
