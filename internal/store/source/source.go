package source

import (
	"cmp"
	"fmt"
	"regexp"
	"time"

	"github.com/skysieve/skysieve/config"
	"github.com/skysieve/skysieve/internal/astro/survey"
	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/exec/stateful"
	"github.com/skysieve/skysieve/internal/format/schemas"
	"github.com/skysieve/skysieve/internal/infra/connector"
	"github.com/skysieve/skysieve/internal/infra/connector/lookupcache"
	"github.com/skysieve/skysieve/internal/infra/kafka"
	"github.com/skysieve/skysieve/internal/sql/diag"
	"github.com/skysieve/skysieve/internal/sql/parse"
	"github.com/skysieve/skysieve/internal/store/registry"
)

// defaultClockTolerance is for a program that fills in a [config.Config] by itself, and leaves that field zero.
const defaultClockTolerance = 10 * time.Second

// Source is a stream and its input.
type Source struct {
	// Warnings are about the expressions in a stream's declaration.
	Warnings []*diag.Diagnostic
	Stream   *catalog.Stream
	// Survey is the definition of a built-in stream. It is nil for a declared stream.
	Survey *survey.Definition
	// Topics is a regular expression for the stream's topics. If it is empty, the stream has none.
	Topics string
	// Cluster names the Kafka cluster that has those topics. It is empty for skysieve's own.
	Cluster string
	// External is set for a declared stream whose connector is not Kafka.
	External *connector.External
	// Engine holds the schemas and the limits with which the stream's messages are decoded and filtered.
	Engine engine.Options

	reads    *regexp.Regexp // Topics, compiled; nil if there are none
	start    string         // as in parse.Declaration
	identity string         // the UID and the SQL of a stored declaration; empty for any other stream
}

// Reads reports whether a topic is one of the stream's.
func (s *Source) Reads(topic string) bool { return s.reads != nil && s.reads.MatchString(topic) }

func (s *Source) setTopics(pattern string) {
	s.Topics = pattern
	if pattern != "" {
		s.reads, _ = regexp.Compile(pattern) // it was checked when the settings were loaded
	}
}

// Set makes the sources of one configuration. It is safe for concurrent use.
type Set struct {
	// Builtin has a source for each survey, also for one that has no topics.
	Builtin []*Source
	// Stateful holds the limits under which stateful queries run.
	Stateful stateful.Options
	// PacketCatalogue is the setting of that name.
	PacketCatalogue bool
	// declared holds the engine options of every declared stream.
	declared engine.Options
	// schemas is the store that those options have.
	schemas *schemas.Store
	// brokers has the addresses of each configured cluster, under its name.
	brokers map[string][]string
	// rights is nil unless Enforce has been called.
	rights *rights
	finder *finder
}

// Open returns the sources of a configuration. onWait is called each time that a schema registry has to be waited for.
//
// override is the value of the flag --schemas, or nil for a command that has no such flag.
// Unless it is empty, it replaces the locations of all schemas.
func Open(cfg *config.Config, override []string, onWait func(error)) (*Set, error) {
	finder := &finder{cache: lookupcache.New()}
	engineOptions := func(variable string, locations []string, builtin map[uint32]string) (engine.Options, error) {
		opts := schemas.Options{Locations: locations, Setting: variable, Builtin: builtin, OnWait: onWait}
		switch {
		case len(override) > 0:
			opts.Locations = override
			opts.Setting = "--schemas"
		case override != nil && len(locations) == 0:
			opts.Setting = "--schemas or " + variable
		}
		store, err := schemas.Open(opts)
		if err != nil {
			return engine.Options{}, err
		}
		limits := batch.Limits{Alerts: cfg.BatchSize, Bytes: cfg.BatchBytes}
		return engine.Options{Schemas: store, Limits: limits, TimeLimit: cfg.QueryTimeout, Finder: finder.find}, nil
	}

	tolerance := cmp.Or(cfg.ClockTolerance, defaultClockTolerance)
	set := &Set{Stateful: stateful.Options{
		StateBytes: cfg.StateBytes, DiskBytes: cfg.StateDiskBytes, Dir: cfg.StateDir,
		TimeLimit: cfg.QueryTimeout, ClockTolerance: tolerance,
	}}
	set.PacketCatalogue = cfg.PacketCatalogue
	set.finder = finder
	set.brokers = brokersOf(cfg)
	var err error
	for _, d := range survey.All() {
		src := &Source{Stream: survey.Stream(d.Name), Survey: d, Cluster: survey.Cluster(d, cfg)}
		src.setTopics(d.Topics.Value(cfg))
		if d.Schemas != nil {
			src.Engine, err = engineOptions(d.Schemas.Locations.Variable, d.Schemas.Locations.Value(cfg), d.Schemas.Builtin)
			if err != nil {
				return nil, err
			}
		}
		set.Builtin = append(set.Builtin, src)
	}

	// The surveys that have no schemas of their own share those of the declared streams.
	set.declared, err = engineOptions("SKYSIEVE_STREAM_SCHEMAS", cfg.StreamSchemas, nil)
	if err != nil {
		return nil, err
	}
	set.schemas = set.declared.Schemas.(*schemas.Store)
	for _, src := range set.Builtin {
		if src.Survey.Schemas == nil {
			src.Engine = set.declared
		}
	}
	return set, nil
}

// Declare returns the source of a declared stream. An error is a *diag.Diagnostic.
func (s *Set) Declare(d *parse.Declaration) (*Source, error) {
	stream, warnings, err := withFormula(d.Stream(survey.Functions()), d)
	if err != nil {
		return nil, err
	}
	src := &Source{Stream: stream, Cluster: d.Cluster, Engine: s.declared, Warnings: warnings, start: d.Start}
	if d.Topic != "" {
		src.setTopics("^" + regexp.QuoteMeta(d.Topic) + "$")
	}
	if d.Connector != nil {
		src.External, warnings, err = resolveConnector(stream, d)
		if err != nil {
			return nil, err
		}
		src.Warnings = append(src.Warnings, warnings...)
		if src.External.Bounded { // a query that began with its next row would get nothing
			src.start = parse.Earliest
		}
	}
	return src, nil
}

// Stored returns the source of a stored stream.
func (s *Set) Stored(stream *registry.Stream) (*Source, error) {
	d, err := Declaration(stream)
	if err != nil {
		return nil, err
	}
	src, err := s.Declare(d)
	if err != nil {
		return nil, fmt.Errorf("stored stream %s of %s: %w", stream.Name, stream.Owner, err)
	}
	src.identity = stream.UID + " " + cmp.Or(stream.UntunedSQL, stream.SQL)
	return src, nil
}

// Declaration parses the statement that declared a stored stream.
func Declaration(stream *registry.Stream) (*parse.Declaration, error) {
	statements, err := parse.Script(stream.SQL)
	if err != nil {
		return nil, fmt.Errorf("stored stream %s of %s: %w", stream.Name, stream.Owner, err)
	}
	if len(statements) != 1 || statements[0].Verb != parse.Declare {
		return nil, fmt.Errorf("stored stream %s of %s: it is not a declaration", stream.Name, stream.Owner)
	}
	d := statements[0].Declaration
	d.Cluster = cmp.Or(stream.Cluster, d.Cluster)
	if d.Connector != nil {
		d.Topic = kafka.ImportTopic(stream.UID)
	}
	return d, nil
}
