// Package survey holds the built-in streams, one for each sky survey.
package survey

import (
	"strings"
	"sync"

	"github.com/skysieve/skysieve/internal/catalog"
	"github.com/skysieve/skysieve/internal/function"
	"github.com/skysieve/skysieve/internal/sky"
	"github.com/skysieve/skysieve/internal/survey/lsst"
	"github.com/skysieve/skysieve/internal/survey/ztf"
)

// Functions returns the SQL functions of every stream, declared ones too.
var Functions = sync.OnceValue(func() []*catalog.Function { return function.With(sky.Functions()...) })

// Streams returns the built-in streams.
var Streams = sync.OnceValue(func() []*catalog.Stream {
	streams := []*catalog.Stream{ztf.Stream(), lsst.Stream()}
	for _, s := range streams {
		s.Functions = Functions()
	}
	return streams
})

// Stream returns the named built-in stream in any letter case, or nil.
func Stream(name string) *catalog.Stream {
	for _, s := range Streams() {
		if strings.EqualFold(s.Name, name) {
			return s
		}
	}
	return nil
}
