package filterplan

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/bind"
	"github.com/skysieve/skysieve/internal/sql/diag"
	"github.com/skysieve/skysieve/internal/sql/function"
)

func plan(t *testing.T, sql string) *Query {
	id, topic := catalog.Column{Name: "id", Type: value.Integer}, catalog.Column{Name: "topic", Type: value.Text}
	stream := &catalog.Stream{Name: "s", Functions: function.With(), Tables: []*catalog.Table{
		{Name: "alerts", Main: true, Single: true, Columns: []catalog.Column{{Name: "mag", Type: value.Double}}},
		{Name: "hits", Lookup: &catalog.Lookup{}, Columns: []catalog.Column{id}},
		{Name: "notes", Lookup: &catalog.Lookup{}, Columns: []catalog.Column{topic}},
	}}
	q, err := Select(diag.Whole("", sql), bind.Streams{All: []*catalog.Stream{stream}})
	require.NoError(t, err)
	return q
}

func TestAQueryIgnoresRowsOnlyIfEveryUseOfTheirTableRulesThemOut(t *testing.T) {
	for from, ignoresListOne := range map[string]bool{
		"alerts, hits WHERE id = 2":                                     true,
		"alerts JOIN hits h ON (2 = h.id AND mag < 19)":                 true,
		"alerts LEFT JOIN hits ON hits.id IN (2, 3)":                    true,
		"alerts WHERE NOT EXISTS (SELECT 1 FROM hits WHERE id = 2)":     true,
		"alerts, hits a, hits b WHERE a.id = 2 AND b.id = 3":            true,
		"alerts, hits WHERE (id = 2 AND mag < 19) OR id = 3":            true,
		"alerts, hits WHERE id = 2 OR id = 1":                           false,
		"alerts, hits":                                                  false,
		"alerts, hits WHERE id = 1":                                     false,
		"alerts, hits WHERE id = '1'":                                   false,
		"alerts, hits WHERE id = 1.0":                                   false,
		"alerts, hits WHERE id = 2 - 1":                                 false,
		"alerts, hits WHERE id <> 2":                                    false,
		"alerts, hits WHERE id IN (2, 1)":                               false,
		"alerts, hits WHERE id NOT IN (2)":                              false,
		"alerts, hits WHERE id = 2 OR mag < 19":                         false,
		"alerts, hits a, hits b WHERE a.id = 2":                         false,
		"alerts RIGHT JOIN hits ON id = 2":                              false,
		"alerts, hits WHERE id = 2 AND (SELECT count(*) FROM hits) > 1": false,
		"alerts WHERE mag IS NULL":                                      false,
	} {
		q := plan(t, "SELECT 1 FROM "+from).Lean()
		assert.Equal(t, ignoresListOne, q.Ignores("hits", "id", value.Int(1)), from)
	}

	q := plan(t, "SELECT 1 FROM notes WHERE topic = 'Rank' COLLATE NOCASE").Lean()
	assert.True(t, q.Ignores("notes", "topic", value.String("types")))
	assert.False(t, q.Ignores("notes", "topic", value.String("rank")))
}
