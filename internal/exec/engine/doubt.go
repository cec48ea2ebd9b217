package engine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/diag"
	"github.com/skysieve/skysieve/internal/sql/filterplan"
)

// Doubt is a likely mistake in a query, which only its input shows. An engine raises each doubt once, and withdraws it once
// if later input disproves it.
type Doubt struct {
	Filter *Filter
	// About tells the filter's doubts apart. Message is empty if the doubt is withdrawn.
	About, Message string
}

// Doubts has the messages of one query's doubts, by what they are about. One that is withdrawn stays so, whatever another engine reports.
type Doubts map[string]string

// Add notes a doubt that was raised or withdrawn.
func (d Doubts) Add(about, message string) {
	if _, isKnown := d[about]; !isKnown || message == "" {
		d[about] = message
	}
}

// Standing returns the messages of the doubts that have not been withdrawn.
func (d Doubts) Standing() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Values(d)), func(message string) bool { return message == "" })
}

// keySearch looks for a JSON key, until some row has it.
type keySearch struct {
	filterplan.JSONKey
	isDoubted bool
}

func keySearches(plan *filterplan.Query) (searches []*keySearch) {
	for _, key := range plan.JSONKeys {
		searches = append(searches, &keySearch{JSONKey: key})
	}
	return searches
}

// searchForKeys goes on with a filter's searches, in the rows that the filter may see.
func (p *pass) searchForKeys(c *compiled) {
	c.missingKeys = slices.DeleteFunc(c.missingKeys, func(s *keySearch) bool {
		if !c.query.Reads()[s.Column] { // SQLite has found that it never needs the column
			return true
		}
		table := c.plan.Stream.Tables[s.Column.Table]
		column := table.Name + "." + table.Columns[s.Column.Column].Name
		key := strings.Join(s.Path, ".")
		isFound, others := p.search(s, c.user)
		switch {
		case isFound:
			p.out.Doubts = append(p.out.Doubts, Doubt{Filter: c.Filter, About: column + " " + key})
		case others != nil && !s.isDoubted:
			s.isDoubted = true
			message := fmt.Sprintf("no row has had the key %.100s in %s, so it has always been NULL.", key, column)
			if near := diag.Nearest(key, others); near != "" {
				message += fmt.Sprintf(" Did you mean %.100s?", near)
			} else {
				message += fmt.Sprintf(" Its keys include %.200s.", strings.Join(others[:min(len(others), 5)], ", "))
			}
			p.out.Doubts = append(p.out.Doubts, Doubt{c.Filter, column + " " + key, message})
		}
		return isFound
	})
}

// search reports whether a row of the batch has a key. If none has, it returns some of the keys that are there in its place.
func (p *pass) search(s *keySearch, user string) (isFound bool, others []string) {
	const mostOthers = 200
	table := p.batch.Tables[s.Column.Table]
	for alert := range p.alerts {
		if p.visible.hides(alert) {
			continue
		}
		start, end := table.Rows(alert, user)
		for row := start; row < end; row++ {
			document := gjson.Parse(table.Value(alert, row, s.Column.Column).Text())
			isFound = s.isIn(document, func(depth int, other string) {
				if !s.isDoubted && len(others) < mostOthers {
					others = append(others, strings.Join(append(s.Path[:depth:depth], other), "."))
				}
			})
			if isFound {
				return true, nil
			}
		}
	}
	slices.Sort(others)
	return false, slices.Compact(others)
}

// isIn reports whether a document has the key. It calls passed for each other key that it meets on the way.
func (s *keySearch) isIn(document gjson.Result, passed func(depth int, other string)) bool {
	for depth, wanted := range s.Path {
		if !document.IsObject() {
			return false
		}
		var member gjson.Result
		document.ForEach(func(key, v gjson.Result) bool {
			if key.Str == wanted || s.AnyCase && strings.EqualFold(key.Str, wanted) {
				member = v
				return false
			}
			passed(depth, key.Str)
			return true
		})
		document = member
	}
	return document.Exists()
}

// doubtEventTime warns once if a source operator's event time is in January 1970, where a count of seconds would put it.
func (p *pass) doubtEventTime(c *compiled) {
	const year2001, year2096 = 1e9, 4e9 // in seconds since 1970
	if c.checkedTime || !c.Source.Timed || p.stream.Identity != nil {
		return
	}
	c.checkedTime = true
	millis := p.times[c.Source.Time][0]
	if millis < year2001 || millis > year2096 {
		return
	}
	column := c.Source.Time
	if p.stream.Time != nil {
		column = cmp.Or(column, p.stream.Time.Column)
	}
	p.out.Doubts = append(p.out.Doubts, Doubt{c.Filter, "event time", fmt.Sprintf(
		"event times such as %s are in 1970, and look like seconds that were read as milliseconds. As seconds, that one is %s. "+
			"Give the stream the option 'timestamp.format' = 'seconds', or take its time from a column AS TO_TIMESTAMP_LTZ(%s, 0).",
		value.Millis(millis).Text(), value.Time(time.Unix(millis, 0)).Text(), cmp.Or(column, "seconds"))})
}
