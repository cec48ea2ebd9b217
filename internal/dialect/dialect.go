// Package dialect translates MariaDB's SQL, and Lasair's three-part filters, into native SQL.
package dialect

import (
	"github.com/skysieve/skysieve/internal/catalog"
	"github.com/skysieve/skysieve/internal/diag"
	"github.com/skysieve/skysieve/internal/plan"
)

// Boxes are the three texts of a Lasair filter.
type Boxes struct {
	Selected   string `json:"selected"`
	Tables     string `json:"tables"`
	Conditions string `json:"conditions"`
}

// Translation is a query in native SQL.
type Translation struct {
	// Source is for plan.Select. An error in it points into the text that the user wrote.
	Source   diag.Source
	Warnings []*diag.Diagnostic
	// Watchlists, Watchmaps and Annotators are those that the tables box names.
	Watchlists, Watchmaps []int64
	Annotators            []string
}

// Lasair translates a three-part filter. An error is a *diag.Diagnostic.
func Lasair(b Boxes, _ *catalog.Stream) (*Translation, error) {
	return nil, diag.Whole("selected", b.Selected).At(0, "three-part filters are not supported")
}

// MySQL translates one SELECT. An error is a *diag.Diagnostic.
func MySQL(text diag.Source, _ plan.Streams) (*Translation, error) {
	return nil, text.At(0, "MariaDB's dialect is not supported")
}

// Functions returns the hidden functions that translations call. Every stream must have them.
func Functions() []*catalog.Function { return nil }
