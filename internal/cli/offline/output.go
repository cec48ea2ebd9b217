package offline

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/exec/stateful"
	"github.com/skysieve/skysieve/internal/format/decode"
	"github.com/skysieve/skysieve/internal/format/files"
	"github.com/skysieve/skysieve/internal/store/source"
)

// write prints an outcome's results, and reports its problems. It also writes the rows that have gathered for tables.
func (r *run) write(o *engine.Outcome) error {
	r.summary.Alerts += o.Alerts
	for _, u := range o.Unreadable {
		r.reportUnreadable(u)
	}
	for _, f := range o.Failures {
		r.reportFailure(f)
	}
	for _, d := range o.Doubts {
		if r.doubts[d.Filter.Name] == nil {
			r.doubts[d.Filter.Name] = engine.Doubts{}
		}
		r.doubts[d.Filter.Name].Add(d.About, d.Message)
	}
	written, err := r.tables.flushAll()
	if err != nil {
		return err
	}
	r.summary.Results += written
	results := o.Results
	if r.Final {
		results = r.left.absorb(results)
	}
	return r.print(results)
}

func (r *run) print(results []engine.Result) error {
	r.summary.Results += len(results)
	for _, result := range results {
		line := r.out.AvailableBuffer()
		switch {
		case r.Envelope:
			line = AppendEnvelope(line, result.Filter.Name, result.ID, result.Op(), "", result.Message())
		case result.Op() == engine.Delete:
			r.hiddenDeletes++
			continue
		default:
			r.printedBareUpsert = r.printedBareUpsert || result.Op() == engine.Upsert
			line = append(line, result.Message()...)
		}
		if _, err := r.out.Write(append(line, '\n')); err != nil {
			break // Flush returns the same error
		}
	}
	if err := r.out.Flush(); err != nil {
		return fmt.Errorf("write results: %w", err)
	}
	return nil
}

// AppendEnvelope appends a row with its query's name, its id and, if it has them, its operation on a view and its cause.
func AppendEnvelope(dst []byte, name, id, op, cause string, row []byte) []byte {
	dst = value.AppendJSONString(append(dst, `{"name":`...), name)
	dst = value.AppendJSONString(append(dst, `,"id":`...), id)
	if op != "" {
		dst = value.AppendJSONString(append(dst, `,"op":`...), op)
	}
	if cause != "" {
		dst = value.AppendJSONString(append(dst, `,"cause":`...), cause)
	}
	dst = append(dst, `,"row":`...)
	dst = append(dst, row...)
	return append(dst, '}')
}

func (r *run) reportUnreadable(u engine.Unreadable) {
	if files.IsFailure(u.Err) && !errors.Is(u.Err, decode.ErrHeading) {
		r.summary.Unreadable++
	}
	r.Report(fmt.Sprintf("%s: %s", files.Where(u.Message.Origin), strings.ReplaceAll(u.Err.Error(), "\n", "; ")))
}

func (r *run) reportFailure(f engine.Failure) {
	if errors.Is(f.Err, stateful.ErrStopped) {
		// A query that has stopped fails on everything that follows, and is reported only once.
		r.summary.Unanswered += max(len(f.Alerts), 1)
		if !r.stopped[f.Filter] {
			r.stopped[f.Filter] = true
			r.Report(fmt.Sprintf("%s: %v", f.Filter.Name, f.Err))
		}
		return
	}
	r.summary.Unanswered += len(f.Alerts)
	where := cmp.Or(files.Where(f.Alerts[0].Origin), "a row")
	if others := len(f.Alerts) - 1; others > 0 {
		where += fmt.Sprintf(" and %d more", others)
	}
	r.Report(fmt.Sprintf("%s gave no answer for %s: %v", f.Filter.Name, where, f.Err))
}

// emptyTableWarnings warns of tables that filters rely on and that had nothing in them.
// Each warning is given once, however many filters it concerns.
func (r *run) emptyTableWarnings() []string {
	var warnings []string
	classifier := source.Classifier{Roles: r.job.reference.Roles(), FromPackets: r.job.reference.PacketCatalogue}
	concerned := map[string][]string{} // the names of the filters, by warning
	for _, q := range r.job.queries {
		if q.plan == nil || q.plan.Query == nil {
			continue
		}
		filled := r.filled[q.plan.Stream.Name]
		isFilled := func(table string) bool { return filled[table] || len(filled) == 0 }
		for _, warning := range q.plan.Gaps(isFilled, r.job.reference.Has, classifier) {
			if concerned[warning] == nil {
				warnings = append(warnings, warning)
			}
			concerned[warning] = append(concerned[warning], q.record.Name)
		}
	}
	for i, warning := range warnings {
		who := concerned[warning][0]
		if others := len(concerned[warning]) - 1; others > 0 {
			who += fmt.Sprintf(" and %d more", others)
		}
		warnings[i] = who + ": " + warning
	}
	return warnings
}

// doubtWarnings gives the doubts that still stand. It gives none with Why, whose reasons say such things for each condition.
func (r *run) doubtWarnings() (warnings []string) {
	if r.Why != "" {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(r.doubts)) {
		for _, message := range r.doubts[name].Standing() {
			warnings = append(warnings, name+": "+message)
		}
	}
	return warnings
}

// stateWarnings warns of late rows, of records from the future, and of deletes that were not printed.
func (r *run) stateWarnings() []string {
	var warnings []string
	for _, name := range slices.Sorted(maps.Keys(r.late)) {
		late := r.late[name]
		where := cmp.Or(files.Where(late.first.Origin), "an earlier step")
		warnings = append(warnings, fmt.Sprintf(
			"%s: rows that came too late were left out: %d in all. The first, from %s, was %s behind the watermark. --lateness allows for more.",
			name, late.count, where, late.first.Watermark.Sub(late.first.Time)))
	}
	for _, name := range slices.Sorted(maps.Keys(r.ahead)) {
		ahead := r.ahead[name]
		warnings = append(warnings, fmt.Sprintf(
			"%s: records dated in the future were used, but did not move the watermark: %d in all. The first, from %s, was %s ahead.",
			name, ahead.count, files.Where(ahead.first.Origin), ahead.first.Time.Sub(ahead.first.Expected)))
	}
	if r.hiddenDeletes > 0 {
		warnings = append(warnings, fmt.Sprintf(
			"rows that were printed have been deleted since: %d in all. --envelope shows which, and --final prints only what is left.", r.hiddenDeletes))
	}
	if r.Final && len(r.left.rows) > 1 && r.job.readsOnlyBoundedTables() && slices.ContainsFunc(r.job.queries, isPrintedTopN) {
		warnings = append(warnings, "ORDER BY with LIMIT chooses the rows, but they are not printed in that order. Select ROW_NUMBER() to see each row's rank.")
	}
	if r.printedBareUpsert && !r.Final && slices.ContainsFunc(r.job.sourcesRead(), isConnected) {
		warnings = append(warnings, "the rows that were printed are changes, so later ones may replace earlier ones. --final prints only what is left.")
	}
	return warnings
}
