package source

import (
	"errors"
	"fmt"

	"github.com/skysieve/skysieve/internal/sql/diag"
	"github.com/skysieve/skysieve/internal/sql/parse"
)

// Settings reads the definition's settings. An error wraps ErrDefinition.
func (d Definition) Settings() (parse.Settings, error) {
	var settings parse.Settings
	if d.isNative() && d.Dialect != Native && settings.Set("dialect", d.Dialect) != nil {
		return settings, fmt.Errorf("%w: the dialect is %s or %s, or else flink, ksqldb or native, not %.30q", ErrDefinition, Native, MySQL, d.Dialect)
	}
	err := errors.Join(
		settings.Set("repeats", d.Repeats),
		settings.Set("lateness", d.Lateness),
		settings.Set("retention", d.Retention),
		settings.Set("booleans", d.Booleans),
		settings.Set("time_zone", d.TimeZone),
		settings.Set("start", d.Start),
	)
	if err == nil && !d.isNative() && (settings.WritesBooleans() || settings.Zone() != nil) {
		err = errors.New("booleans and time_zone are for native SQL, and would do nothing in MariaDB's dialect")
	}
	if err != nil {
		return settings, fmt.Errorf("%w: %w", ErrDefinition, err)
	}
	return settings, nil
}

// with returns the definition with some settings in place of its own.
func (d Definition) with(settings parse.Settings) Definition {
	fields := map[string]*string{
		"repeats": &d.Repeats, "lateness": &d.Lateness, "retention": &d.Retention,
		"dialect": &d.Dialect, "booleans": &d.Booleans, "time_zone": &d.TimeZone, "start": &d.Start,
	}
	for name, text := range settings.Texts() {
		if field := fields[name]; field != nil { // the parallelism is not a part of a query's version
			*field = text
		}
	}
	d.retentionIsDefault = d.retentionIsDefault && settings.Retention == 0
	return d
}

// inSession returns the definition with the settings that SET has given. Those are only for native SQL.
func (d Definition) inSession(session parse.Settings) Definition {
	if !d.isNative() {
		return d
	}
	hadRetention := d.Retention != ""
	d = d.with(session)
	d.retentionIsDefault = !hadRetention && session.Retention > 0
	return d
}

// optionWarnings returns the warnings about the options of a query, or of the statements of an application.
// Those of a stream over a topic are given when it is declared.
func optionWarnings(s *parse.Statement) (warnings []*diag.Diagnostic) {
	for _, inner := range append([]*parse.Statement{s}, s.Body...) {
		if inner.Verb != parse.Declare || inner.Virtual {
			warnings = append(warnings, inner.Warnings...)
		}
	}
	return warnings
}
