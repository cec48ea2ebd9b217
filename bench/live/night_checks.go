package live

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/tidwall/gjson"

	"github.com/skysieve/skysieve/internal/infra/wire"
)

// checkService checks the first three phases: what the worker has counted, and what the archive holds.
func (n *night) checkService(ctx context.Context) error {
	n.printf("\n## Checks\n")
	n.printf("%d filters of %d users have had %d alerts, of %s on average.",
		len(n.queries), n.Users, n.sent, humanize.Bytes(uint64(n.sentBytes/n.sent)))
	used, err := n.workers[0].usage()
	n.printf("The worker's peak memory was %.0f MiB.", used.peak)
	return errors.Join(err, n.checkWorkers(ctx), n.checkArchive(ctx))
}

// troubleCounters must all stay at zero.
var troubleCounters = []string{
	"skysieve_suspensions_total", "skysieve_withheld_total", "skysieve_failures_total", "skysieve_dead_letters_total",
	"skysieve_gap_records_total", "skysieve_archive_incident_records_total",
}

// checkWorkers fails unless every alert was filtered once, and the subscribers have had each result once.
func (n *night) checkWorkers(ctx context.Context) error {
	p, err := n.progress(ctx)
	if err != nil {
		return err
	}
	var failures []error
	if !p.isNotified() || p.filtered != p.sent || p.notified != p.results || p.posted != p.owed {
		failures = append(failures, fmt.Errorf("the counts differ: %v", p))
	}
	for _, w := range n.workers {
		page, err := get(ctx, w.url+"/metrics")
		failures = append(failures, err)
		for _, name := range troubleCounters {
			if count := total(page, name); count > 0 {
				failures = append(failures, fmt.Errorf("%s is %d", name, count))
			}
		}
		n.printWarnings("A worker", w.process)
	}
	n.printWarnings("The server", n.server)
	err = errors.Join(failures...)
	if err == nil {
		n.printf("Each of the %d results so far came once on NATS, and %d to webhooks. No filter failed, was suspended or had results withheld.", p.results, p.posted)
	}
	return err
}

// printWarnings prints the first warnings and errors that a process of skysieve has logged, and counts the others.
func (n *night) printWarnings(who string, p *process) {
	const most = 5
	log, _ := os.ReadFile(p.log)
	var warnings []string
	for line := range strings.Lines(string(log)) {
		if strings.Contains(line, "WARN") || strings.Contains(line, "ERROR") {
			warnings = append(warnings, fmt.Sprintf("    %.400s", strings.TrimSpace(line)))
		}
	}
	if len(warnings) > 0 {
		n.printf("%s logged %d warnings, which begin:\n%s", who, len(warnings), strings.Join(warnings[:min(len(warnings), most)], "\n"))
	}
}

// checkArchive counts the archive's objects and points, and looks for the matches of the sample.
func (n *night) checkArchive(ctx context.Context) error {
	var ids, filters []string
	for _, s := range n.audience.sampled() {
		ids, filters = append(ids, s.object), append(filters, s.filterUID)
	}
	var objects, points, bytes, missing int
	err := n.postgres.QueryRowContext(ctx, `SELECT
		(SELECT count(*) FROM archive_lsst_objects), (SELECT points FROM archive_surveys WHERE survey = 'lsst'), pg_database_size('postgres'),
		(SELECT count(*) FROM unnest($1::text[], $2::text[]) AS s (id, uid)
			WHERE NOT EXISTS (SELECT FROM matched WHERE survey = 'lsst' AND object = s.id AND filter_uid = s.uid))`,
		ids, filters).Scan(&objects, &points, &bytes, &missing)
	if err != nil {
		return err
	}
	wantObjects, wantPoints := n.alerts.Contents(n.sent)
	if objects != wantObjects || points != wantPoints || missing > 0 {
		return fmt.Errorf("the archive has %d of %d objects and %d of %d points, and lacks %d of the sample's %d matches",
			objects, wantObjects, points, wantPoints, missing, len(ids))
	}
	n.printf("The archive has all %d objects and %d points, and the sample's %d matches, in %s.", objects, points, len(ids), humanize.Bytes(uint64(bytes)))
	return nil
}

func (a *audience) sampled() []notification {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.sample)
}

// checkSample compares the subscribers' rows for a sample of the alerts with those of `skysieve run`.
func (n *night) checkSample(ctx context.Context) error {
	folder := filepath.Join(n.scratch, "sample")
	if err := os.Mkdir(folder, 0o700); err != nil {
		return err
	}
	alerts := 0
	for number := 0; number < n.sent; number += n.audience.sampleEvery {
		if err := os.WriteFile(filepath.Join(folder, fmt.Sprint(number, ".avro")), n.alerts.AppendPacket(nil, number), 0o600); err != nil {
			return err
		}
		alerts++
	}
	want, err := n.runOffline(ctx, folder)
	if err != nil {
		return err
	}
	var got []string
	for _, s := range n.audience.sampled() {
		got = append(got, s.filter+" "+s.row)
	}
	slices.Sort(got)
	slices.Sort(want)
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			return fmt.Errorf("the sample has %d rows, and `run` gives %d; the first that differ are %s and %s", len(got), len(want), got[i], want[i])
		}
	}
	if len(got) != len(want) || len(got) == 0 {
		return fmt.Errorf("the sample has %d rows, and `run` gives %d", len(got), len(want))
	}
	n.printf("For a sample of %d alerts, the subscribers have the same %d rows as `skysieve run` gives.", alerts, len(got))
	return nil
}

// runOffline returns each row that the filters give for a folder of alerts, after its filter's name.
func (n *night) runOffline(ctx context.Context, folder string) (rows []string, _ error) {
	// `run` takes either a script, whose queries it numbers, or a file of Lasair filters.
	inputs, names, scripted := map[string][]byte{}, map[string]string{}, 0
	for i, q := range n.queries {
		if q.Lasair == nil {
			scripted++
			names[fmt.Sprint("query", scripted)] = filterName(i)
			inputs["--file"] = fmt.Appendf(inputs["--file"], "%s;\n", q.SQL)
			continue
		}
		name := fmt.Sprint("f", i)
		names[name] = filterName(i)
		line, err := json.Marshal(struct {
			Name string `json:"name"`
			*wire.Boxes
		}{name, q.Lasair})
		if err != nil {
			return nil, err
		}
		inputs["--lasair"] = fmt.Appendf(inputs["--lasair"], "%s\n", line)
	}
	for flag, text := range inputs {
		path := filepath.Join(n.scratch, "filters")
		if err := os.WriteFile(path, text, 0o600); err != nil {
			return nil, err
		}
		out, err := n.command(ctx, n.token, slices.Concat([]string{"run", "--stream", "lsst", "--envelope", flag, path, folder}, n.files.flags())...)
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(string(out)) {
			rows = append(rows, names[gjson.Get(line, "name").Str]+" "+gjson.Get(line, "row").Raw)
		}
	}
	return rows, nil
}
