package survey

import (
	"slices"
	"strings"

	"github.com/skysieve/skysieve/internal/astro/skytable"
	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
)

// The compiler knows no astronomy. This file marks columns and functions with what it needs to catch astronomers' usual slips.

// markDays marks the columns that hold a Julian date or an MJD. The surveys and Lasair all say which in the column's name.
func markDays(s *catalog.Stream) {
	for _, table := range s.Tables {
		for i := range table.Columns {
			column := &table.Columns[i]
			name := strings.ToLower(column.Name)
			switch {
			case column.Type != value.Double:
			case strings.Contains(name, "mjd"):
				column.Count = catalog.MJD
			case strings.HasPrefix(name, "jd"):
				column.Count = catalog.JD
			}
		}
	}
}

// withSexagesimal returns a list of functions in which those that take a position also take one such as '12:30:00', '-00:30:00'.
func withSexagesimal(functions []*catalog.Function) []*catalog.Function {
	functions = slices.Clone(functions)
	for i, f := range functions {
		var places []int // those of the right ascensions, each of which has its declination after it
		for place, param := range strings.Split(f.Params, ", ") {
			if slices.Contains([]string{"ra", "ra1", "ra2", "centre_ra"}, param) {
				places = append(places, place)
			}
		}
		if places != nil {
			marked := *f
			marked.ReadTexts = func(texts []string) map[int]float64 { return readPositions(texts, places) }
			functions[i] = &marked
		}
	}
	return functions
}

func readPositions(texts []string, places []int) map[int]float64 {
	degrees := map[int]float64{}
	for _, i := range places {
		ra, dec := texts[i], texts[i+1]
		_, err := value.Double.Convert(value.String(ra))
		if err == nil || dec == "" {
			continue
		}
		if position, err := skytable.ParseCircle(ra + ", " + dec); err == nil {
			degrees[i], degrees[i+1] = position.RA, position.Dec
		}
	}
	return degrees
}
