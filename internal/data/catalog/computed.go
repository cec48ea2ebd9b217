package catalog

import (
	"time"

	"github.com/skysieve/skysieve/internal/data/value"
)

// Alert is the view of one alert that a [Feature] or a [Lookup] is given.
type Alert interface {
	// Column returns the alert's values in a column. The name is "table.column", spelt as the stream spells it,
	// and must be listed in Reads.
	Column(name string) value.Series
	// Clock returns what now() returns for the alert.
	Clock() time.Time
	// Reference returns the reference data that the batch was given, or nil.
	Reference() any
	// Header says which alert this is.
	Header() Header
}

// Header identifies an alert of a survey.
type Header struct {
	// Object and ID are the ids of the alert's object and of the alert. Topic is where the alert was read.
	Object, ID, Topic string
	// Observed is the time of observation.
	Observed time.Time
	// Recalled is set for a stored object that is looked at as of a later time than that, as by a query of the archive. It is that time.
	Recalled time.Time
}

// Feature computes some columns of a Single table, or of one that has a [Lookup], from other columns of the same alert.
// It runs for a row only when a query first asks for one of those columns.
// A column that also has From keeps the message's value, unless that is NULL.
type Feature struct {
	Columns []Column
	// Reads lists the columns that Compute uses, as "table.column". They may be computed too.
	Reads []string
	// Uses names the reference data that Compute reads, if that is no table.
	Uses string
	// Compute fills out, which starts with a NULL for each of Columns. It may run in several goroutines at once.
	Compute func(a Alert, out []value.Value)
	// ComputeRow is set instead of Compute if the rows of one alert may differ. row gives the row's value in a column of its own table.
	ComputeRow func(a Alert, row func(column string) value.Value, out []value.Value)
	// Costly marks a feature that takes a good part of a millisecond.
	// That time does not count against the time limit of the query that happens to ask first.
	Costly bool
}

// AddFeatures appends the features' columns to the table.
func (t *Table) AddFeatures(features ...*Feature) {
	for _, f := range features {
		for _, c := range f.Columns {
			c.Feature = f
			t.Columns = append(t.Columns, c)
		}
	}
}

// Formula computes some columns of a declared stream from others, as each record is read. Unlike a [Feature], it can give the event time.
type Formula struct {
	// Reads and Writes are indexes of columns.
	Reads, Writes []int
	// Time, if set, describes one more value, which is the event time and is no column of the stream.
	Time *Column
	// Compute takes a value for each of Reads. It appends one for each of Writes, and then for Time. clock is when the record arrived.
	// It may run in several goroutines at once.
	Compute func(clock time.Time, in, out []value.Value) ([]value.Value, error)
	// ComputeAll does the same for several records at once, which is faster. It calls give for each, with its values or its error.
	// in has the values of one record after another. Those that give is passed are valid only during the call.
	ComputeAll func(clock time.Time, records int, in []value.Value, give func(record int, out []value.Value, err error))
	// Shortcuts returns one for each value that Compute gives, or nil if the formula is too involved. They are for one goroutine.
	// slotOf says where their rows will have a column or a [Member].
	Shortcuts func(slotOf func(column int) int) []Shortcut
}

// Shortcut computes a value of a [Formula] from a row, much faster than Compute does. If it reports false, Compute must decide.
type Shortcut func(row []value.Value) (value.Value, bool)

// Lookup finds a table's rows for an alert in reference data, and not in the alert's message.
//
// Reference data has owners, and public data has the owner "". A user's query sees the public rows and that user's own.
// A feature sees only the public rows.
type Lookup struct {
	// Reads lists the columns that Find or Fetch uses, as "table.column".
	Reads []string
	// Find searches one owner's data, and calls add for each row, with a value for each of the table's columns.
	// A computed column is given NULL.
	Find func(a Alert, owner string, add func(row ...value.Value))
	// Fetch is set instead of Find if the data may have to be loaded first, or if a search can fail.
	Fetch Fetch
	// Owns reports whether an owner has any data for this table in a batch's reference data. If it is nil, all the data is public.
	Owns func(reference any, owner string) bool
	// Costly is for a table that has a Fetch, and that all queries share. Its searches count against the time limit of none.
	Costly bool
	// Completes is for a table that has From and a Fetch. The table is then fetched for every alert,
	// and the rows that are found take the place of the message's own. [Request.Carried] gives those.
	Completes bool
	// Archived is set if the rows come from the archive. Such a Fetch has a time limit of its own, and does not use the batch's patience.
	// A query that was cut short would have to begin again, whereas a tile goes on loading.
	Archived bool
}
