// Package lasair reads files of filters that users have copied out of Lasair.
//
// Lasair is the UK's alert broker. A filter there is three boxes of MariaDB text: selected, tables and conditions.
// This package only reads those texts. Package dialect translates them.
package lasair

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/skysieve/skysieve/internal/format/files"
	"github.com/skysieve/skysieve/internal/sql/dialect"
)

// Filter is one filter that was read from a file.
type Filter struct {
	Name        string
	Description string
	// Topic is the Kafka topic that the filter had in Lasair, if the file gives it.
	Topic string
	// Payload says, in lower case, how much of the alert goes with each result. It is empty if the file does not say.
	Payload string
	// On, History and Backfill are the settings of those names, in lower case. Each is empty if the file does not give it.
	On, History, Backfill string
	Boxes                 dialect.Boxes
}

// entry is the JSON of one filter. Its keys match in any letter case, and other keys are ignored.
type entry struct {
	Name, Description, Topic, Payload string
	On, History, Backfill             string
	Selected, Tables, Conditions      *string
}

// ReadFilters reads a file of JSON that holds one filter, an array of filters, or a filter on each line.
// It returns the filters that it could read, and an error that names each of the rest.
func ReadFilters(path string) ([]Filter, error) {
	var filters []Filter
	var problems []error
	seen := map[string]bool{}
	for _, file := range files.List([]string{path}).Files {
		for m, err := range file.Messages(io.Discard) {
			var f Filter
			if err == nil {
				f, err = parse(m.Value)
			}
			name := strings.ToLower(f.Name)
			if seen[name] {
				err = fmt.Errorf("there is a filter named %s already", f.Name)
			}
			if err != nil {
				problems = append(problems, fmt.Errorf("%s: %w", files.Where(m.Origin), err))
				continue
			}
			if name != "" {
				seen[name] = true
			}
			filters = append(filters, f)
		}
	}
	if len(filters)+len(problems) == 0 {
		return nil, fmt.Errorf("%s holds no filter", path)
	}
	return filters, errors.Join(problems...)
}

// conditionsKey tells a key whose value is null from a missing key, which the JSON decoder does not.
var conditionsKey = regexp.MustCompile(`(?i)"conditions"\s*:`)

func parse(text []byte) (Filter, error) {
	if !utf8.Valid(text) {
		return Filter{}, errors.New("the text is not UTF-8: save the file as UTF-8")
	}
	var e entry
	if err := json.Unmarshal(text, &e); err != nil {
		return Filter{}, fmt.Errorf("a filter is a JSON object of the texts name, selected, tables and conditions: %w", err)
	}
	if e.Selected == nil {
		return Filter{}, errors.New("the filter has no selected")
	}
	// A misspelt key must not make a filter that matches everything. Null and "" say that there are none.
	if e.Conditions == nil && !conditionsKey.Match(text) {
		return Filter{}, errors.New(`the filter has no conditions: give "conditions": "" for one that takes every alert`)
	}
	none := new("")
	boxes := dialect.Boxes{Selected: *e.Selected, Tables: *cmp.Or(e.Tables, none), Conditions: *cmp.Or(e.Conditions, none)}
	return Filter{
		Name:        strings.TrimSpace(e.Name),
		Description: e.Description,
		Topic:       e.Topic,
		Payload:     strings.ToLower(e.Payload),
		On:          strings.ToLower(e.On),
		History:     strings.ToLower(e.History),
		Backfill:    strings.ToLower(e.Backfill),
		Boxes:       boxes,
	}, nil
}

var notInName = regexp.MustCompile(`[^A-Za-z0-9_-]+`)

// comparisons spells out operators, so that "mag < 17" and "mag > 17" get different names.
var comparisons = strings.NewReplacer("<", " lt ", ">", " gt ", "=", " eq ", "+", " plus ")

// FilterName turns the name of a filter in Lasair, which may be any text, into one that skysieve allows.
// Such a name becomes part of a NATS subject, so it has at most 64 letters, digits, hyphens and underscores.
func FilterName(name string) string {
	name = comparisons.Replace(name)
	name = notInName.ReplaceAllString(name, "-")
	name = strings.Trim(name, "-_")
	return fmt.Sprintf("%.64s", name)
}
