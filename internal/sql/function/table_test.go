package function

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
)

// Implementations shows the table to the other tests.
func Implementations() map[string]*catalog.Function { return table().functions }

// Differences returns a row of the manual's table for each function that means something else in a strict query.
func Differences() (lines []string) {
	for _, topic := range table().topics {
		for _, r := range topic.rows {
			if r.differs != "" {
				var names []string
				for _, d := range r.only {
					names = append(names, d.String())
				}
				dialects := strings.Join(names, ", ")
				lines = append(lines, fmt.Sprintf("| `%s(%s)` | %s | %s |\n", r.name, r.help(), dialects, strings.ToUpper(r.differs[:1])+r.differs[1:]))
			}
		}
	}
	return lines
}

func TestEveryRowHasAnImplementationAndHelp(t *testing.T) {
	for name, rows := range table().rows {
		for _, r := range rows {
			require.NotNil(t, table().functions[r.as], r.sig)
		}
		isOperator := name == "similar_to"
		require.True(t, isOperator || slices.ContainsFunc(rows, func(r *row) bool { return r.doc != "" }), "%s has no doc", name)
	}
}

// Whatever a call is given, it must be refused, fail or give a value.
func TestNoCallPanics(t *testing.T) {
	values := []value.Value{
		value.Null, value.Int(0), value.Int(1), value.Int(-2), value.Int(math.MaxInt64), value.Int(math.MinInt64),
		value.Real(0.5), value.Real(math.Inf(1)), value.Real(-1e300), value.Blob("\xff\x00"), value.String(""), value.String("a☉\xff"),
		value.String("[1,null,[2]]"), value.String(`{"a":{"b":1}}`), value.String("[1,"), value.String("$.a"), value.String("(a)|"),
		value.String("2024-02-29"), value.String("yyyy-MM-dd"), value.String("UTC"), value.String("month"), value.String("hex"), value.String("1e400"),
	}
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range Names(nil) {
		for range 600 {
			var args []Argument
			var given []value.Value
			for range random.IntN(6) {
				v := values[random.IntN(len(values))]
				arg := Argument{Type: catalog.TypeOf(value.Type(random.IntN(2) * random.IntN(int(value.TimeOfDay)+1)))}
				if random.IntN(3) == 0 {
					arg.Constant = &v
				}
				args, given = append(args, arg), append(given, v)
			}
			m := catalog.Meaning{Dialect: catalog.Dialect(random.IntN(3)), Strict: random.IntN(2) == 0}
			require.NotPanics(t, func() { resolveAndCall(name, m, args, given) }, "%s%v in %v", name, given, m)
		}
	}
}

func resolveAndCall(name string, m catalog.Meaning, args []Argument, given []value.Value) {
	choice, err := Resolve(nil, name, m, nil, args)
	given = append(given, choice.Extra...)
	switch f := choice.Function; {
	case err != nil:
	case f.Call != nil:
		_, _ = f.Call(given)
	case f.NewAggregator != nil:
		_, _ = f.NewAggregator().Result()
		a := f.NewAggregator()
		_, _ = a.Add(given)
		_, _ = a.Result()
	}
}
