package contest

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
)

const object = `{"id":169830581816787035,"jd":2460000.5,"class":"SN","z":null}`

func row(filter int, alert, json string) Row { return Row{filter, alert, []byte(json)} }

func TestCompareFindsEveryKindOfDifference(t *testing.T) {
	a, b := row(0, "1", object), row(1, "2", object)
	require.NoError(t, Compare([]Row{a, b}, []Row{b, a}))
	require.NoError(t, Compare([]Row{row(0, "1", `{"x":0.3}`)}, []Row{row(0, "1", `{"x":0.30000000000000004}`)}))

	for name, other := range map[string][]Row{
		"no rows":        nil,
		"a missing row":  {a},
		"a repeated row": {a, b, b},
		"another filter": {a, row(2, "2", object)},
		"another alert":  {a, row(1, "3", object)},
		"a large id":     {a, row(1, "2", `{"id":169830581816787036,"jd":2460000.5,"class":"SN","z":null}`)},
		"a fraction":     {a, row(1, "2", `{"id":169830581816787035,"jd":2460000.50001,"class":"SN","z":null}`)},
		"letter case":    {a, row(1, "2", `{"id":169830581816787035,"jd":2460000.5,"class":"sn","z":null}`)},
		"0 for NULL":     {a, row(1, "2", `{"id":169830581816787035,"jd":2460000.5,"class":"SN","z":0.0}`)},
		"a name":         {a, row(1, "2", `{"id":169830581816787035,"mjd":2460000.5,"class":"SN","z":null}`)},
		"fewer columns":  {a, row(1, "2", `{"id":169830581816787035}`)},
	} {
		require.Error(t, Compare([]Row{a, b}, other), name)
		require.Error(t, Compare(other, []Row{a, b}), name)
	}
}

type canned []Row

func (c canned) Run(context.Context) (Lap, error) { return Lap{Rows: c}, nil }
func (canned) Close()                             {}

func TestAContestFailsIfEnginesDisagree(t *testing.T) {
	_, err := Run(t.Context(), []Entry{{"set", "right", canned{row(0, "1", object)}}, {"set", "wrong", canned{}}}, Schedule{Rounds: 1})
	require.ErrorContains(t, err, "right and wrong disagree")
}
