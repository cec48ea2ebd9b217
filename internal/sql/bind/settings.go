package bind

import "github.com/skysieve/skysieve/internal/sql/parse"

// OptionsOf returns those of a query's settings that change what it means.
func OptionsOf(s parse.Settings) Options {
	return Options{Meaning: s.Meaning(), Booleans: s.WritesBooleans(), Zone: s.Zone()}
}
