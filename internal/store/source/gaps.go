package source

import (
	"fmt"
	"slices"
	"strings"

	"github.com/skysieve/skysieve/internal/astro/reference"
	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/store/registry"
)

// Gaps returns a sentence for each table or set of reference data that a filter relies on, and that is empty or missing.
// A join to such a table matches nothing, and the user would not otherwise learn why. The filter must come from [Scope.Check].
//
// filled reports whether any alert has put a row in a table. has reports whether the filter can see some reference data.
func (q *Query) Gaps(filled func(table string) bool, has func(reference.Name) bool, classifier Classifier) []string {
	if q.Query == nil {
		return q.MissingData(has)
	}
	var gaps []string
	roles := classifier.rolesFor(q.Stream)
	for _, table := range q.tablesReliedOn() {
		isClassified := table.Name == reference.ClassifiedTable && len(roles) > 0
		if isClassified {
			gaps = append(gaps, q.classGaps(roles)...)
		}
		comesFromAlerts := table.Lookup == nil || table.From != nil && !isClassified
		isFirst := table == q.Stream.Tables[0] // every alert has a row there
		if comesFromAlerts && !isFirst && !filled(table.Name) {
			gap := fmt.Sprintf("no alert of %s has filled the table %s. %s", q.Stream.Name, table.Name, table.EmptyHint)
			gaps = append(gaps, strings.TrimSpace(gap))
		}
		kind, isReference := referenceKind(table)
		if isReference && !q.namesDataOf(kind) && !has(reference.Name{Kind: kind}) {
			gaps = append(gaps, fmt.Sprintf("the table %s is empty, as there is no %s.", table.Name, kind.Noun()))
		}
	}
	readsSkyMaps := func(t *catalog.Table) bool { return t.Name == reference.SkyMapHits || t.Name == reference.SkyMaps }
	if slices.ContainsFunc(q.Tables, readsSkyMaps) && !has(reference.AnySkyMap) {
		gaps = append(gaps, "the table "+reference.SkyMapHits+" is empty, as there is no current gravitational-wave event and no other sky map.")
	}
	gaps = append(gaps, q.MissingData(has)...)
	if !has(reference.Name{Kind: reference.Dust}) {
		gaps = append(gaps, q.dustGaps(filled)...)
	}
	return gaps
}

// MissingData is the part of [Query.Gaps] that needs no alerts, and that applies to stateful queries too.
func (q *Query) MissingData(has func(reference.Name) bool) (gaps []string) {
	for _, name := range q.Dependencies() {
		isBound := slices.ContainsFunc(q.binder.bindings, func(b registry.Binding) bool { return b.Kind == name.Kind && b.ID == name.ID })
		switch {
		case name == reference.AnySkyMap || has(name):
		case slices.Contains(q.Named, name):
			// A Lasair filter reads a list's columns only for its hits. With no list it has none, and does not fail.
			gaps = append(gaps, fmt.Sprintf("there is no %s %s, so nothing matches.", name.Kind, name.ID))
		case isBound:
			gaps = append(gaps, fmt.Sprintf("the %s %s has been removed, or made private. The filter fails for the alerts that need it.", name.Kind, name.ID))
		case name.ID != "":
			gaps = append(gaps, fmt.Sprintf("there is no %s %s, or it is another user's private one, so the query finds no rows for it.", name.Kind, name.ID))
		case q.Query == nil: // for a filter, Gaps names the table that is empty
			gaps = append(gaps, fmt.Sprintf("there is no %s, and the query asks for one.", name.Kind.Noun()))
		}
	}
	return gaps
}

// tablesReliedOn returns the tables that a filter names, and the tables of context from which its columns are computed.
func (q *Query) tablesReliedOn() []*catalog.Table {
	var tables []*catalog.Table
	for i, table := range q.Stream.Tables {
		isContext := table.Lenient || table.Lookup != nil && !table.Lookup.Completes
		isNeededContext := isContext && q.needs.Table(i)
		if slices.Contains(q.Tables, table) || isNeededContext {
			tables = append(tables, table)
		}
	}
	return tables
}

// dustGaps returns what a filter lacks while there is no dust map.
func (q *Query) dustGaps(filled func(table string) bool) []string {
	if slices.Contains(q.Uses, reference.DustMap) {
		return []string{fmt.Sprintf("ebv() fails, as %v.", reference.ErrNoDustMap)}
	}
	for ref := range q.needs {
		column := q.Extended().ColumnOf(ref)
		if column == nil {
			continue
		}
		table := q.Extended().Tables[ref.Table]
		isFromMap := column.Feature != nil && column.Feature.Uses == reference.DustMap
		if isFromMap && !filled(column.ComesWith) {
			return []string{fmt.Sprintf("there is no dust map, so %s.%s is NULL, and no feature is corrected for dust.", table.Name, column.Name)}
		}
	}
	return nil
}

// namesDataOf reports whether the filter names a particular set of reference data of some kind.
func (q *Query) namesDataOf(kind reference.Kind) bool {
	return slices.ContainsFunc(q.Dependencies(), func(name reference.Name) bool {
		return name.Kind == kind && name.ID != "" && name != reference.AnySkyMap
	})
}

// referenceKind returns the kind of reference data that a table shows, if it shows any.
func referenceKind(table *catalog.Table) (reference.Kind, bool) {
	for kind, name := range reference.Tables {
		if name == table.Name {
			return kind, true
		}
	}
	return "", false
}

// PacketCatalogue reports whether the settings have the sources that alerts list take part in classifying.
func (s *Scope) PacketCatalogue() bool { return s.set.PacketCatalogue }
