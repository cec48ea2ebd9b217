// Package matched records in the archive which filters have matched each object.
//
// It keeps one row for each object and filter, and that row is dropped with the object. It does not count the matches,
// because a result may be repeated after a crash. Recording the same matches again, or in any order, gives the same rows.
package matched

import (
	"cmp"
	"context"
	"database/sql"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/store/archive"
)

// Table holds the matches. Give it to [archive.Archive.Trim], so that they are dropped with their objects.
var Table = &archive.Table{
	Name: "matched",
	Migrations: []string{`CREATE TABLE matched (
		survey TEXT NOT NULL, object TEXT NOT NULL, filter_uid TEXT NOT NULL,
		first_ms BIGINT NOT NULL, last_ms BIGINT NOT NULL, result_id TEXT NOT NULL, topic TEXT NOT NULL,
		PRIMARY KEY (survey, object, filter_uid))`,
	},
	DropObject: `DELETE FROM matched WHERE survey = $1 AND object = upper($2)`,
}

// maxTextBytes is the longest id that the archive takes. It leaves room in an index for the rest of a key.
const maxTextBytes = 1000

// Match is one result of a filter.
type Match struct {
	Survey, Object      string
	FilterUID, ResultID string
	// Topic is the topic of the alert, and Time is when the result was delivered.
	Topic string
	Time  time.Time
}

// Filter is a filter that has matched an object.
type Filter struct {
	UID string
	// ResultID is the id of its latest result, and Topic the topic of that result's alert. Check that the reader may see the topic.
	ResultID, Topic string
	// First and Last are when its first and its latest result were delivered.
	First, Last time.Time
}

type key struct{ survey, object, filter string }

// Record stores some matches.
func Record(ctx context.Context, a *archive.Archive, matches []Match) error {
	merged := merge(matches)
	// With one order for all writers, no two transactions wait for each other.
	keys := slices.SortedFunc(maps.Keys(merged), func(a, b key) int {
		return cmp.Or(strings.Compare(a.survey, b.survey), strings.Compare(a.object, b.object), strings.Compare(a.filter, b.filter))
	})
	rows := make([][]any, len(keys))
	for i, k := range keys {
		f := merged[k]
		rows[i] = []any{k.survey, k.object, k.filter, f.First.UnixMilli(), f.Last.UnixMilli(), f.ResultID, f.Topic}
	}
	return a.Upsert(ctx, Table, columns, rows, onConflict)
}

var columns = []string{"survey", "object", "filter_uid", "first_ms", "last_ms", "result_id", "topic"}

const (
	isLater    = `(excluded.last_ms, excluded.result_id) > (matched.last_ms, matched.result_id)`
	onConflict = `ON CONFLICT (survey, object, filter_uid) DO UPDATE SET
		first_ms = CASE WHEN excluded.first_ms < matched.first_ms THEN excluded.first_ms ELSE matched.first_ms END,
		last_ms = CASE WHEN ` + isLater + ` THEN excluded.last_ms ELSE matched.last_ms END,
		result_id = CASE WHEN ` + isLater + ` THEN excluded.result_id ELSE matched.result_id END,
		topic = CASE WHEN ` + isLater + ` THEN excluded.topic ELSE matched.topic END`
)

// merge returns one row for each object and filter. It leaves out a match that a database would refuse, which no stored object can have.
func merge(matches []Match) map[key]Filter {
	rows := make(map[key]Filter, len(matches))
	for _, m := range matches {
		if !isStorable(m.Object) || !isStorable(m.FilterUID) || !isStorable(m.ResultID) || !isStorable(m.Topic) {
			continue
		}
		k := key{m.Survey, batch.ObjectKey(m.Object), m.FilterUID}
		at := m.Time.Truncate(time.Millisecond)
		f, known := rows[k]
		if !known || at.Before(f.First) {
			f.First = at
		}
		if !known || cmp.Or(at.Compare(f.Last), cmp.Compare(m.ResultID, f.ResultID)) > 0 {
			f.Last, f.ResultID, f.Topic = at, m.ResultID, m.Topic
		}
		rows[k] = f
	}
	return rows
}

func isStorable(text string) bool {
	return len(text) <= maxTextBytes && utf8.ValidString(text) && !strings.Contains(text, "\x00")
}

// Filters returns the filters that have matched an object, with the latest first. It includes those that have since been deleted.
func Filters(ctx context.Context, a *archive.Archive, survey, object string) (filters []Filter, err error) {
	if !isStorable(object) {
		return nil, nil
	}
	err = a.View(ctx, Table, func(tx *sql.Tx) error {
		filters = nil
		rows, err := tx.QueryContext(ctx, `SELECT filter_uid, result_id, topic, first_ms, last_ms FROM matched
			WHERE survey = $1 AND object = $2 ORDER BY last_ms DESC, filter_uid`, survey, batch.ObjectKey(object))
		if err != nil {
			return err
		}
		defer rows.Close()
		for rows.Next() {
			var f Filter
			var first, last int64
			if err := rows.Scan(&f.UID, &f.ResultID, &f.Topic, &first, &last); err != nil {
				return err
			}
			f.First, f.Last = time.UnixMilli(first).UTC(), time.UnixMilli(last).UTC()
			filters = append(filters, f)
		}
		return rows.Err()
	})
	return filters, err
}
