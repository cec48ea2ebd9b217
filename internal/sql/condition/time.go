package condition

import (
	"time"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
)

// CompareTime returns the test that a TIMESTAMP or DATE column of a declared stream is in the order c with a text.
//
// SQLite compares timestamps in any spelling as times. That is the order of their bytes only if both have the standard layout.
// The values that records carry have been given that layout, whereas a computed one or another query's result may have any.
func CompareTime(c Comparison, stream *catalog.Stream, index int, text value.Value) *Node {
	table := stream.Tables[0]
	column := &table.Columns[index]
	if stream.Identity != nil || table.Loose || table.From == nil || !PerAlert(table) || !column.Carried() {
		return nil
	}
	when, err := time.Parse(value.TimeLayout, text.Text())
	if column.Type == value.Timestamp && (err != nil || value.Time(when) != text) {
		return nil
	}
	n := &Node{Op: OpColumn, Kind: KindText, Column: catalog.Ref{Column: index}, Computed: column.Feature != nil}
	n.share(table.Name + "." + column.Name)
	return Compare(c, n, Constant(text))
}
