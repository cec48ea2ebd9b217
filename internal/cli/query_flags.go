package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/skysieve/skysieve/internal/astro/lasair"
	"github.com/skysieve/skysieve/internal/infra/wire"
	"github.com/skysieve/skysieve/internal/sql/parse"
	"github.com/skysieve/skysieve/internal/store/source"
)

// queryFlags give the query of a command: SQL, a file of Lasair filters, or the boxes of one.
type queryFlags struct {
	// These give the query's text. lasair is the path of a file.
	sql, file, lasair string
	boxes             wire.Boxes
	// These are its settings.
	stream, dialect, payload, repeats, lateness, retention string
	archive                                                parse.ArchiveSettings
	// checked has the settings that are checked as the flags are read: booleans, the time zone and the start.
	checked parse.Settings
}

// settingFlag is the flag for one of a query's settings. A bad value is refused as the flags are read.
type settingFlag struct {
	settings        interface{ Set(name, text string) error }
	name, valueType string
}

func (f settingFlag) String() string        { return "" }
func (f settingFlag) Type() string          { return f.valueType }
func (f settingFlag) Set(text string) error { return f.settings.Set(f.name, text) }

func (q *queryFlags) addArchiveFlag(command *cobra.Command, name, usage string) {
	command.Flags().Var(settingFlag{&q.archive, name, "string"}, name, usage)
}

func (q *queryFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&q.stream, "stream", "", "the stream whose tables the query names: "+surveyNames(", ")+" or a declared one")
	flags.StringVar(&q.sql, "sql", "", "the SQL, as `TEXT`")
	flags.StringVar(&q.file, "file", "", "read the SQL from `SCRIPT.sql`, or from standard input for -")
	flags.StringVar(&q.dialect, "dialect", "",
		"sqlite (the default), mysql for one SELECT with MariaDB's meaning, or flink, ksqldb or native for that meaning whatever is read")
	flags.StringVar(&q.lasair, "lasair", "", "read Lasair filters from a `FILE` of JSON lines: name, selected, tables, conditions")
	flags.StringVar(&q.boxes.Selected, "selected", "", "a Lasair filter's first box")
	flags.StringVar(&q.boxes.Tables, "tables", "", "a Lasair filter's tables, with --selected")
	flags.StringVar(&q.boxes.Conditions, "conditions", "", "a Lasair filter's conditions, with --selected")
	flags.StringVar(&q.payload, "payload", "", "how much of the alert goes with each result: plain (the default), lite or full")
	flags.StringVar(&q.repeats, "repeats", "",
		"report an object for every alert (the default), once, or when what is selected has changed: every, once or changed")
	flags.StringVar(&q.lateness, "lateness", "", "how long windows wait for rows that are out of order, as in 30s")
	flags.StringVar(&q.retention, "retention", "", "how long a key is remembered after its last row, as in 30d (default: for ever)")
	flags.VarPF(settingFlag{&q.checked, "booleans", "bool"}, "booleans", "", "write computed truth values as true and false, and not as 1 and 0").
		NoOptDefVal = "true"
	flags.Var(settingFlag{&q.checked, "time_zone", "string"}, "time-zone", "the `ZONE` of windows and local times, as in America/Santiago (default: UTC)")
	flags.Var(settingFlag{&q.checked, "start", "string"}, "start", "where a new query begins to read: earliest, latest or a `TIME`")
	command.MarkFlagsMutuallyExclusive("sql", "file", "lasair", "selected")
}

// registerHistory adds the flag that chooses the light curve.
func (q *queryFlags) registerHistory(command *cobra.Command) {
	q.addArchiveFlag(command, "history", "the light curve that the filter sees: packet (the default), or full for the archived one")
}

// registerArchive adds the flags for all that a stored filter may want of the archive.
func (q *queryFlags) registerArchive(command *cobra.Command) {
	q.registerHistory(command)
	q.addArchiveFlag(command, "on", "what makes the filter run: alert (the default), annotation or both")
	q.addArchiveFlag(command, "backfill",
		"backfill this far, as in 3d, whenever a watchlist, watchmap or sky map that it uses changes (default: off)")
}

// given reports whether the flags give a query's text.
func (q *queryFlags) given() bool {
	return q.sql != "" || q.file != "" || q.lasair != "" || q.boxes != (wire.Boxes{})
}

// isScript reports whether the query is native SQL, and so may be several statements.
func (q *queryFlags) isScript() bool {
	return q.lasair == "" && q.boxes == (wire.Boxes{}) && q.normalDialect() != source.MySQL
}

// normalDialect returns the dialect as the API spells it.
func (q *queryFlags) normalDialect() string {
	typed := strings.ToLower(q.dialect)
	return cmp.Or(map[string]string{"mariadb": source.MySQL, "ksql": "ksqldb"}[typed], typed)
}

// settings returns all of a query but its text.
func (q *queryFlags) settings() wire.Query {
	return wire.Query{
		Stream:    q.stream,
		Dialect:   q.normalDialect(),
		Payload:   strings.ToLower(q.payload),
		Repeats:   strings.ToLower(q.repeats),
		Lateness:  q.lateness,
		Retention: q.retention,
		Booleans:  q.checked.Booleans,
		TimeZone:  q.checked.TimeZone,
		Start:     q.checked.Start,
		On:        q.archive.On,
		History:   q.archive.History,
		Backfill:  q.archive.Backfill,
	}
}

// all returns each query that the flags give, which is one unless they name a file of Lasair filters.
func (q *queryFlags) all() ([]wire.NewFilter, error) {
	query := q.settings()
	query.SQL = q.sql
	var err error
	switch {
	case !slices.Contains([]string{"", source.Native, source.MySQL, "flink", "ksqldb", "native"}, query.Dialect):
		return nil, usagef("--dialect is %s or %s, or else flink, ksqldb or native", source.Native, source.MySQL)
	case q.lasair != "":
		filters, err := readLasair(q.lasair, query)
		if err != nil {
			return nil, usageError{err}
		}
		return filters, nil
	case q.boxes.Selected != "":
		query.Lasair = &q.boxes
	case q.boxes != (wire.Boxes{}):
		return nil, usagef("--tables and --conditions go with --selected: give all the boxes")
	case q.file != "":
		query.SQL, err = readText(q.file, parse.MaxScriptBytes)
		if err == nil && query.SQL == "" {
			err = usagef("%s is empty", q.file)
		}
	case q.sql == "":
		err = usagef("give the query with --sql, --file, --lasair or --selected")
	}
	for _, text := range []string{query.SQL, q.boxes.Selected, q.boxes.Tables, q.boxes.Conditions} {
		err = cmp.Or(err, parse.CheckEncoding(text))
	}
	return []wire.NewFilter{{Query: query}}, err
}

// readLasair reads a file of Lasair filters as requests to store them.
// Each gets the settings of base. The file gives those that base leaves out.
// It returns those that it could read, and an error that names each of the rest.
func readLasair(path string, base wire.Query) ([]wire.NewFilter, error) {
	read, err := lasair.ReadFilters(path)
	var requests []wire.NewFilter
	for _, f := range read {
		query := base
		query.SQL, query.Dialect = "", ""
		query.Lasair = (*wire.Boxes)(&f.Boxes)
		query.Payload = cmp.Or(base.Payload, f.Payload)
		query.On = cmp.Or(base.On, f.On)
		query.History = cmp.Or(base.History, f.History)
		query.Backfill = cmp.Or(base.Backfill, f.Backfill)
		requests = append(requests, wire.NewFilter{Name: f.Name, Description: f.Description, Topic: f.Topic, Query: query})
	}
	return requests, err
}

// one returns the only query that the flags give, or else the one of that name.
func (q *queryFlags) one(name string) (wire.NewFilter, error) {
	all, err := q.all()
	if err != nil {
		return wire.NewFilter{}, err
	}
	for _, f := range all {
		if len(all) == 1 || strings.EqualFold(f.Name, name) || strings.EqualFold(lasair.FilterName(f.Name), name) {
			return f, nil
		}
	}
	return wire.NewFilter{}, usagef("%s holds %d filters, and none is named %q; `skysieve filter import` stores them all",
		q.lasair, len(all), name)
}
