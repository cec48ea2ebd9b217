package batcher

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/format/decode"
)

// completer finishes each record of a declared stream. It fills in the columns that the message's value does not hold,
// checks those that must be set, and finds the event time.
type completer struct {
	keys *keyReader // nil if no column is in the message's key

	// Each list is in the order of the table. A column may be in several.
	primaryKey []boundColumn
	required   []boundColumn // declared NOT NULL
	times      []boundColumn // the time of arrival, or a time that is converted from another column
	decimals   []boundColumn // those that have a precision
	metadata   []boundColumn // those that a changelog format fills

	formula *catalog.Formula
	// inputs and outputs are the slots of the columns that the formula reads and writes. in and out are reused for their values.
	inputs, outputs []decode.Slot
	in, out         []value.Value
	shortcuts       []catalog.Shortcut // one for each of outputs, or nil

	eventTime *boundColumn // nil if the event time is that of arrival
	timeCount catalog.TimeCount
}

// boundColumn is a column, together with its slot in a decoded record.
type boundColumn struct {
	*catalog.Column
	slot decode.Slot
	// timeOfSlot is the slot of the column that TimeOf names, if that is set.
	timeOfSlot decode.Slot
}

// newCompleter has the decoder keep the columns that the completer deals with, whether or not a query reads them.
// Otherwise the queries would decide which records are readable.
func newCompleter(stream *catalog.Stream, shape *decode.Shape, main *loader, schemas decode.Schemas) *completer {
	c := &completer{formula: stream.Formula}
	table := stream.Tables[0]
	var inKey []boundColumn
	slots := make([]decode.Slot, len(table.Columns))
	for i := range table.Columns {
		column := boundColumn{Column: &table.Columns[i]}
		isEventTime := stream.Time != nil && stream.Time.Column == column.Name
		isPrimaryKey := slices.Contains(stream.Key, column.Name)
		switch {
		case !column.Carried():
			// No field of the message fills this column. complete puts its value in a spare slot, where the loader finds it.
			column.slot = shape.Spare()
			main.sources[0].columns[i] = []decode.Slot{column.slot}
			if column.TimeOf != nil {
				from := table.Columns[table.Column(column.TimeOf.Column)]
				column.timeOfSlot = shape.Want("", column.TimeOf.Column, from.Type)
			}
			if column.Metadata != "" {
				c.metadata = append(c.metadata, column)
			} else if !column.Computed {
				c.times = append(c.times, column)
			}
		case isChecked(stream, i):
			column.slot = shape.Want("", column.Name, column.Type)
		}
		slots[i] = column.slot
		if isEventTime {
			c.eventTime, c.timeCount = &column, stream.Time.Count
		}
		if isRounded(column.Column) {
			c.decimals = append(c.decimals, column)
		}
		if isPrimaryKey {
			c.primaryKey = append(c.primaryKey, column)
		}
		if column.InKey {
			inKey = append(inKey, column)
		}
		if column.Required {
			c.required = append(c.required, column)
		}
	}
	if c.formula != nil {
		c.bindFormula(stream, shape, slots)
	}
	if inKey != nil {
		c.keys = newKeyReader(stream, inKey, schemas)
	}
	return c
}

// isChecked reports whether a column is one that messages carry, and that the completer reads.
func isChecked(stream *catalog.Stream, index int) bool {
	table := stream.Tables[0]
	column := &table.Columns[index]
	isEventTime := stream.Time != nil && stream.Time.Column == column.Name
	isInput := stream.Formula != nil && slices.Contains(stream.Formula.Reads, index)
	isTimeOfOther := slices.ContainsFunc(table.Columns, func(other catalog.Column) bool {
		return other.TimeOf != nil && table.Column(other.TimeOf.Column) == index
	})
	isConstrained := column.InKey || column.Required || slices.Contains(stream.Key, column.Name)
	return column.Carried() && (isEventTime || isInput || isTimeOfOther || isConstrained || isRounded(column))
}

func isRounded(c *catalog.Column) bool {
	return c.Type == value.Decimal && c.Precision > 0 && c.Carried()
}

// complete fills in the record's remaining columns and the alert's times, or says why the record is unreadable.
func (c *completer) complete(ctx context.Context, alert *batch.Alert, r *decode.Record) error {
	if err := c.prepare(ctx, alert, r); err != nil || alert.Deleted {
		return err
	}
	if err := c.applyFormula(alert, r); err != nil {
		return err
	}
	return c.finish(alert, r)
}

// prepare is the part of complete that comes before the formula.
func (c *completer) prepare(ctx context.Context, alert *batch.Alert, r *decode.Record) error {
	if r.Rows(0) == 0 {
		return errors.New("the value is not a record with named fields")
	}
	if c.keys != nil && alert.Key != "" {
		if err := c.keys.fill(ctx, alert.Key, r); err != nil {
			return fmt.Errorf("the record's key: %w", err)
		}
	}
	for _, column := range c.primaryKey {
		if column.isNull(r) {
			return fmt.Errorf("the record has no %s, which is in its PRIMARY KEY", column.Name)
		}
	}
	for _, column := range c.decimals {
		if err := column.round(r); err != nil {
			return err
		}
	}
	// A delete has no event time among its columns. It keeps the time at which the database made it, if a changelog format has given that.
	if !alert.Deleted || alert.Time.IsZero() || c.eventTime == nil {
		alert.Time = alert.Clock
	}
	if alert.Deleted {
		return nil // a tombstone has only its key
	}
	for _, column := range c.times {
		v, err := column.compute(alert, r)
		if err != nil {
			return fmt.Errorf("column %s: %w", column.Name, err)
		}
		r.Set(column.slot, v)
	}
	return nil
}

// finish is the part of complete that comes after the formula.
func (c *completer) finish(alert *batch.Alert, r *decode.Record) error {
	for _, column := range c.required {
		if column.isNull(r) {
			return fmt.Errorf("the record has no %s, which is declared NOT NULL", column.Name)
		}
	}
	if c.eventTime == nil {
		return nil
	}
	eventTime, err := c.eventTime.readTime(r, c.timeCount)
	if err != nil {
		return err
	}
	alert.Time = eventTime
	if alert.Clock.IsZero() {
		alert.Clock = eventTime
	}
	return nil
}

// round rounds a DECIMAL to its scale, with halves away from zero. It returns an error if too many digits are left.
func (c *boundColumn) round(r *decode.Record) error {
	exact, ok := r.Value(c.slot, 0).Exact()
	if !ok {
		return nil
	}
	rounded := exact.Round(int32(c.Scale))
	if !rounded.IsZero() && rounded.NumDigits() > c.Precision {
		return fmt.Errorf("field %s: %.60s does not fit in a %s", c.Name, exact.String(), c.FullType())
	}
	r.Set(c.slot, value.Exact(rounded))
	return nil
}

func (c *boundColumn) isNull(r *decode.Record) bool { return r.Value(c.slot, 0).IsNull() }

// compute returns the value of a TIMESTAMP column that the message does not carry.
func (c *boundColumn) compute(alert *batch.Alert, r *decode.Record) (value.Value, error) {
	if c.Arrival {
		return value.Time(alert.Clock), nil
	}
	v := r.Value(c.timeOfSlot, 0)
	if c.TimeOf.Unit != 0 {
		millis := v.Real() * float64(c.TimeOf.Unit.Milliseconds())
		v = value.Real(math.Round(millis))
	}
	return value.Timestamp.Convert(v)
}

// readTime reads the column as an event time. It is a TIMESTAMP, or else a number that counts time.
func (c *boundColumn) readTime(r *decode.Record, count catalog.TimeCount) (time.Time, error) {
	v := r.Value(c.slot, 0)
	switch {
	case v.IsNull():
		return time.Time{}, fmt.Errorf("the record has no %s, which is its event time", c.Name)
	case c.Type == value.Timestamp:
		if millis, ok := v.Millis(); ok {
			return time.UnixMilli(millis).UTC(), nil
		}
	default:
		if millis := count.UnixMilli(v.Real()); millis >= firstMillisecond && millis <= lastMillisecond {
			return time.UnixMilli(int64(millis)).UTC(), nil
		}
	}
	return time.Time{}, fmt.Errorf("field %s: %s is not a time in the years 0 to 9999; a number counts %s", c.Name, v.Text(), count)
}

// These bound the years 0 to 9999, in milliseconds since 1970. Outside those years, times no longer sort as text.
const (
	firstMillisecond = -62167219200000
	lastMillisecond  = 253402300799999
)
