package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/skysieve/skysieve/internal/cli/offline"
	"github.com/skysieve/skysieve/internal/cli/shell"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/infra/wire"
	"github.com/skysieve/skysieve/internal/service/queries"
	"github.com/skysieve/skysieve/internal/sql/dataflow"
	"github.com/skysieve/skysieve/internal/store/refcache"
	"github.com/skysieve/skysieve/internal/store/source"
)

// runFlags are the flags of `skysieve run`.
type runFlags struct {
	queryFlags
	reference       referenceFlags
	catalogues      catalogueFlags
	batch           int
	now, why        string
	archive         string
	schemas, inputs []string
	envelope, final bool
}

func (a *app) run() *cobra.Command {
	var f runFlags
	command := &cobra.Command{
		Use:   "run [FILE or DIR]...",
		Short: "Run queries over files and folders, with no server",
		Long: "Run queries over Avro, JSON and Parquet files, folders of them, and archives such as a ZTF night's .tar.gz.\n" +
			"A script may also read and write tables that it declares with a connector, such as filesystem or jdbc.\n" +
			"Other rows go to standard output as JSON lines. The exit status is 1 if some input was unreadable or a table refused a row\n" +
			"(the rest is still processed), and 2 for bad usage or SQL.",
		Example: `  skysieve run --stream ztf --sql "SELECT objectId, magpsf FROM alerts WHERE drb > 0.9" ztf_public_20240101.tar.gz`,
	}
	command.RunE = a.action(func(ctx context.Context, paths []string) error {
		if command.Flags().Changed("batch") {
			if f.batch < 1 {
				return usagef("--batch must be at least 1")
			}
			a.cfg.BatchSize = f.batch
		}
		return a.runFiles(ctx, &f, paths)
	})
	f.register(command)
	f.registerHistory(command)
	f.reference.register(command)
	f.catalogues.register(command)
	flags := command.Flags()
	flags.IntVar(&f.batch, "batch", 1000, "alerts in a batch; the results are the same at any size")
	flags.StringVar(&f.now, "now", "", "the clock, as `RFC3339` (default: each alert's time of observation)")
	flags.StringArrayVar(&f.inputs, "input", nil, "read a file or folder as a topic's records: `TOPIC=FILE`")
	flags.BoolVar(&f.final, "final", false, "print only the rows that are left at the end of the input, after all updates and deletes")
	flags.BoolVar(&f.envelope, "envelope", false, envelopeHelp+"; implied by several queries")
	flags.StringVar(&f.why, "why", "", "in place of rows, say what each condition makes of an `OBJECT`")
	flags.StringVar(&f.archive, "archive", "", "the archive for --history full and counterparts: a `FILE` or a postgres:// URL (default: SKYSIEVE_ARCHIVE)")
	schemasFlag(command, &f.schemas)
	return command
}

// openSources returns the surveys' sources. schemas are the values of --schemas.
func (a *app) openSources(schemas []string) (*source.Set, error) {
	sources, err := source.Open(a.cfg, schemas, func(err error) { say("waiting for the schema registry: %v", err) })
	if err != nil {
		return nil, usageError{err}
	}
	return sources, nil
}

func (a *app) runFiles(ctx context.Context, f *runFlags, paths []string) error {
	opts := offline.Options{Why: strings.TrimSpace(f.why)}
	if f.now != "" {
		now, ok := value.ParseTime(f.now)
		if !ok {
			return usagef("--now: %q is not a time such as 2026-03-15T04:00:00Z", f.now)
		}
		opts.Now = now
	}
	sources, err := a.openSources(f.schemas)
	if err != nil {
		return err
	}
	sources.LookUpAsWritten(a.cfg.S3())
	scope, err := sources.Scope()
	if err != nil {
		return usageError{err}
	}
	job := offline.NewJob(scope)
	job.S3 = a.cfg.S3()
	job.SpareStateBytes = spareStateBytes(a.cfg)
	// Queries are compiled against the columns of catalogues and watchlists, so those are read first.
	tiles := refcache.NewTiles(a.cfg)
	defer tiles.Close()
	if err := f.catalogues.load(ctx, job, tiles); err != nil {
		return err
	}
	badLines, err := f.reference.load(job)
	if err != nil {
		return err
	}
	if err := f.compile(job, scope, paths); err != nil {
		return usageError{err}
	}
	warn(queries.DescribeWarnings(job.Warnings))
	if job.Explained != nil {
		columns, rows := dataflow.ExplainedTable(job.Explained)
		return shell.Table(os.Stdout, columns, rows)
	}
	release, err := lendArchive(ctx, job, cmp.Or(f.archive, a.cfg.ArchiveLocation()))
	if err != nil {
		return err
	}
	defer release()

	if job.NeedsOrderlyStop() {
		var stop context.CancelFunc
		ctx, stop = untilInterrupted(ctx)
		defer stop()
	}
	paceCollector(ctx, runGarbage())
	bar := newProgress(job.Size())
	started := time.Now()
	opts.Final = f.final
	opts.Envelope = f.envelope || job.Printed() > 1
	opts.Rows = bar.over(os.Stdout)
	opts.ErrorConsole = bar.over(os.Stderr)
	opts.Progress = bar
	opts.Report = bar.report
	summary, err := job.Run(ctx, opts)
	bar.clear()
	if err != nil {
		return err
	}
	for _, gap := range summary.Warnings {
		say("warning: %s", gap)
	}
	summary.Unreadable += badLines
	if opts.Why != "" {
		if err := printReasons(opts.Why, summary); err != nil {
			return err
		}
		if summary.Unreadable == 0 {
			return nil
		}
	}
	return reportRun(summary, time.Since(started))
}

// reportRun says what a run did. It returns an error if some input was unreadable, if a row was refused, or if a query failed.
func reportRun(summary offline.Summary, took time.Duration) error {
	done := plural(summary.Results, "result") + " from " + plural(summary.Alerts, "alert")
	switch {
	case summary.Unreadable > 0:
		return fmt.Errorf("%s, but %s could not be read", done, plural(summary.Unreadable, "input"))
	case summary.Rejected > 0:
		return fmt.Errorf("%s, but %s could not be written", done, plural(summary.Rejected, "row"))
	case summary.Unanswered > 0:
		return fmt.Errorf("%s, but a query gave no answer %s", done, plural(summary.Unanswered, "time"))
	case isTerminal(os.Stderr):
		say("%s in %s.", done, took.Round(time.Millisecond))
	}
	return nil
}

// compile gives a job its queries and their input files. scope is the one that the job was made with.
func (f *runFlags) compile(job *offline.Job, scope *source.Scope, paths []string) error {
	all, err := f.all()
	if err != nil {
		return err
	}
	// The script may declare the stream, so its name is checked afterwards.
	scope.Default = f.stream
	err = f.addQueries(job, all)
	if scope.Find(f.stream) == nil {
		err = cmp.Or(scope.Use(f.stream), err)
	}
	if err != nil {
		return err
	}
	if err := f.addInputs(job, paths); err != nil {
		return err
	}
	if job.Explained != nil { // an EXPLAIN runs nothing, so it needs no input
		return nil
	}
	return job.CheckInputs()
}

// addInputs gives a job the files of --input, and then those of the command's arguments.
func (f *runFlags) addInputs(job *offline.Job, paths []string) error {
	for _, input := range f.inputs {
		topic, path, ok := strings.Cut(input, "=")
		if !ok || topic == "" {
			return fmt.Errorf("--input: %q is not TOPIC=FILE", input)
		}
		if err := job.AddInput(topic, []string{path}); err != nil {
			return err
		}
	}
	if len(paths) == 0 {
		return nil
	}
	return job.AddInput("", paths)
}

// addQueries compiles the queries into a job. The errors and warnings of a named query begin with its name.
func (f *runFlags) addQueries(job *offline.Job, all []wire.NewFilter) error {
	if f.isScript() {
		job.Base = queries.Definition(all[0].Query)
		return job.AddScript(all[0].SQL)
	}
	for _, q := range all {
		prefix := ""
		if q.Name != "" {
			prefix = "filter " + q.Name + ": "
		}
		known := len(job.Warnings)
		if err := job.Add(q.Name, queries.Definition(q.Query)); err != nil {
			return fmt.Errorf("%s%w", prefix, err)
		}
		for _, warning := range job.Warnings[known:] {
			warning.Part = prefix + warning.Part
		}
	}
	return nil
}
