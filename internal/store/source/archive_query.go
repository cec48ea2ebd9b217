package source

import (
	"fmt"

	"github.com/skysieve/skysieve/internal/astro/reference"
	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/sql/archiveplan"
	"github.com/skysieve/skysieve/internal/sql/bind"
	"github.com/skysieve/skysieve/internal/sql/dialect"
	"github.com/skysieve/skysieve/internal/sql/parse"
)

// ArchiveQuery is a definition that has been planned as a query of the archive.
type ArchiveQuery struct {
	*archiveplan.Plan
	// Named is the reference data that Lasair's boxes name among their tables.
	Named []reference.Name
}

// CheckArchiveQuery plans a SELECT over all of a survey's stored objects. No more than maxRows of its rows will be read.
// If the query is at fault, the error is a *diag.Diagnostic, or wraps ErrDefinition.
func (s *Scope) CheckArchiveQuery(d Definition, maxRows int) (*ArchiveQuery, error) {
	d, err := d.withArchiveSettings(parse.ArchiveSettings{})
	if err != nil {
		return nil, err
	}
	if d.hasPayload() || d.Repeats+d.Lateness+d.Retention+d.Start+d.On+d.Backfill != "" {
		return nil, fmt.Errorf("%w: of a filter's settings, a query of the archive takes only history, dialect, booleans and time_zone", ErrDefinition)
	}
	streams := d.streamsFor(s.Streams())
	streams.User = s.User
	streams.Directory = newBinder(s.Directory, nil)
	streams.Archive = true
	translation, err := d.bindForArchive(streams)
	if err != nil {
		return nil, err
	}

	describer := &engine.Describer{}
	defer describer.Close()
	opts := archiveplan.Options{Streams: streams, Describe: describer.Describe, MaxRows: maxRows, JoinedOnID: d.Lasair != nil}
	plan, err := archiveplan.Select(translation.Bound, opts)
	if err != nil {
		return nil, err
	}
	return &ArchiveQuery{Plan: plan, Named: namedData(translation)}, nil
}

// bindForArchive binds the definition's one SELECT.
func (d Definition) bindForArchive(streams bind.Streams) (*dialect.Translation, error) {
	settings, err := d.Settings()
	if err != nil {
		return nil, err
	}
	if !d.isNative() {
		return d.translate(streams)
	}
	statements, err := parse.Script(d.SQL.SQL)
	if err != nil {
		return nil, err
	}
	if len(statements) != 1 || statements[0].Verb != parse.Tail || statements[0].Emit || statements[0].Key != nil || statements[0].Options.Start != "" {
		return nil, d.SQL.At(0, "a query of the archive is one SELECT, with no EMIT")
	}
	bound, err := bind.Query(statements[0].Select, bind.Scope{Streams: streams, Options: bind.OptionsOf(settings)})
	return &dialect.Translation{Bound: bound}, err
}
