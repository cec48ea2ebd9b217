package filterplan

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnOutlineShowsConditionsAndOperandsAsTheyWereTyped(t *testing.T) {
	q := plan(t, `SELECT mag - 1 AS m FROM alerts a LEFT JOIN notes n ON n.topic = 'x'
		WHERE (m < 10 OR (mag + 1) * 2 > 9) AND topic ->> 'score' > 0.9 AND ROWTIME > 5 AND mag NOT IN (1, 2)`)
	outlines := q.Outlines(nil)
	require.Len(t, outlines, 1)
	o := outlines[0]
	assert.Equal(t, "notes n ON n.topic = 'x'", o.Joins[1].Text)
	assert.True(t, o.Joins[1].Optional)

	var shown [][]string
	for _, term := range o.Terms {
		texts := []string{term.Text}
		for _, operand := range term.Operands {
			texts = append(texts, operand.Text)
		}
		shown = append(shown, texts)
	}
	assert.Equal(t, [][]string{
		{"m < 10 OR (mag + 1) * 2 > 9", "m", "(mag + 1) * 2", "mag"},
		{"topic ->> 'score' > 0.9", "topic ->> 'score'", "topic"},
		{"ROWTIME > 5", "ROWTIME"},
		{"mag NOT IN (1, 2)", "mag"},
	}, shown)
	score := o.Terms[1].Operands[0]
	assert.NotNil(t, score.Absent, "a missing key can be told from a null")
	assert.True(t, o.Joins[1].Holds(score))
	assert.False(t, o.Joins[0].Holds(score))
}
