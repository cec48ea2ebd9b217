// Package sherlock describes the sky context that Lasair's classifier, Sherlock, adds to an alert of either survey.
package sherlock

import (
	_ "embed"

	"github.com/skysieve/skysieve/internal/catalog"
)

// Name is the table's name.
const Name = "sherlock_classifications"

//go:embed columns.tsv
var columns string

// Table returns the table, with the given column for the object's id. The best_distance columns are in Rubin's only.
func Table(objectID catalog.Column, bestDistance bool) *catalog.Table {
	return &catalog.Table{
		Name: Name, Single: true, Lenient: true,
		Doc:     "What Sherlock found in catalogues at the object's position. Only alerts in Lasair's JSON have a row.",
		From:    []catalog.Source{{Path: "annotations.sherlock", First: true}},
		Columns: append([]catalog.Column{objectID}, catalog.MustColumns(columns, func(extra []string) bool { return bestDistance || extra[0] == "all" })...),
	}
}
