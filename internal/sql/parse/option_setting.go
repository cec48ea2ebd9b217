package parse

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

// This file reads the options that are settings, wherever they are given.

// settingNames maps the options of every dialect to our settings.
var settingNames = map[string]string{
	"repeats": "repeats", "lateness": "lateness", "allowed.lateness": "lateness", "retention": "retention", "table.exec.state.ttl": "retention",
	"dialect": "dialect", "booleans": "booleans", "time.zone": "time_zone", "timezone": "time_zone", "table.local-time-zone": "time_zone",
	"parallelism": "parallelism", "parallelism.default": "parallelism", "table.exec.resource.default-parallelism": "parallelism",
	"start": "start", "auto.offset.reset": "start", "ksql.streams.auto.offset.reset": "start", "scan.startup.mode": "start", "starting.position": "start",
	"scan.startup.timestamp-millis": "start", "starting.position.timestamp": "start",
}

const settingList = "lateness, retention, repeats, on, history, backfill, start, dialect, booleans, time_zone and parallelism"

// setting returns the name of the setting that an option of a query gives, or "".
func (o option) setting() string {
	switch key := o.key(); key {
	case "on", "history", "backfill":
		return key
	case "retention.ms", "retention.millis":
		return "retention"
	default:
		return settingNames[key]
	}
}

// apply sets what an option names, and reports whether it is a setting.
func (s *Settings) apply(o option) bool {
	name, text := settingNames[o.key()], o.value.Text
	switch millis, err := strconv.ParseInt(text, 10, 64); {
	case o.key() == "retention.ms" || o.key() == "retention.millis":
		name, text = "retention", text+" ms"
	case name == "":
		return false
	case o.key() == "table.exec.state.ttl" && err == nil: // Flink's bare number counts milliseconds
		text += " ms"
	case name == "start" && o.is("timestamp"): // another option has the time
		return true
	case name == "start" && strings.Contains(o.key(), "timestamp") && err == nil:
		text = time.UnixMilli(millis).UTC().Format(time.RFC3339Nano)
	}
	if err := s.Set(name, text); err != nil {
		panic(o.value.Errorf("%v", err))
	}
	return true
}

// checkStart refuses options that disagree about where to start, or that ask for a time and give none.
func checkStart(options []option) {
	var mode, when *option
	for i, o := range options {
		switch o.key() {
		case "scan.startup.mode", "starting.position":
			mode = &options[i]
		case "scan.startup.timestamp-millis", "starting.position.timestamp":
			when = &options[i]
		}
	}
	switch {
	case mode == nil:
	case mode.is("timestamp") && when == nil:
		panic(mode.value.Errorf("the time to start from is missing").WithHint("Give 'scan.startup.timestamp-millis', or write 'start' = '2026-03-01 12:00:00'."))
	case !mode.is("timestamp") && when != nil:
		panic(when.name.Errorf("the option %s needs %s to be 'timestamp'", when.name.Text, mode.name.Text))
	}
}

// sourceOptions reads DeltaStream's options after a table. They apply to the whole statement.
func (p *parser) sourceOptions() {
	options := p.options()
	checkStart(options)
	var given Settings
	for _, o := range options {
		if p.statement == nil || settingNames[o.key()] != "start" {
			panic(o.name.Errorf("the option %.40s is not supported in FROM", o.name.Typed()).
				WithHint("A stream's time is declared with it. The only option here is a statement's 'starting.position'."))
		}
		given.apply(o)
	}
	if earlier := p.statement.Options.Start; earlier != "" && earlier != given.Start {
		panic(options[0].value.Errorf("a query reads all its streams from one start, and that is %s already", earlier))
	}
	p.statement.Options.Start = given.Start
}

var sessionSettings = []string{"start", "dialect", "booleans", "time_zone", "retention", "parallelism"}

// IsSessionSetting reports whether SET can give a setting to all the queries that follow it.
func IsSessionSetting(name string) bool { return slices.Contains(sessionSettings, name) }

func (p *parser) set(s *Statement) {
	s.Verb = Set
	o := p.option()
	s.setName(o.name)
	s.given = []option{o}
	switch {
	case !IsSessionSetting(o.setting()):
		panic(o.name.Errorf("there is no setting %.60s: SET takes %s", o.name.Text, strings.Join(sessionSettings, ", ")).
			WithHint("Other options belong to a query: CREATE STREAM name WITH ('lateness' = '1 minute') AS SELECT ..."))
	case o.value.Text == "" || o.is("timestamp"):
		panic(o.value.Errorf("%s needs a value of its own", o.name.Text).WithHint("To start from a time, write SET 'start' = '2026-03-01 12:00:00'."))
	}
	s.Options.apply(o)
}
