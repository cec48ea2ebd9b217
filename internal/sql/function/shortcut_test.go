package function

import (
	"math"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/data/value"
)

// These tests compare each short cut with the library that it stands in for.

func pick[T any](random *rand.Rand, items ...T) T { return items[random.IntN(len(items))] }

func randomText(random *rand.Rand, most int, pieces ...string) string {
	var text strings.Builder
	for range random.IntN(most + 1) {
		text.WriteString(pick(random, pieces...))
	}
	return text.String()
}

// randomDecimal returns a number of any length up to 18 digits, or an odd value.
func randomDecimal(random *rand.Rand) value.Value {
	if random.IntN(10) == 0 {
		return pick(random, value.Int(0), value.Int(math.MinInt64), value.Int(-1), value.Int(999_999_999_999_999), value.Real(0.5), value.Real(-2.5),
			value.Real(3), value.Real(1.0/3), value.Real(1e-20), value.Real(math.Inf(1)), value.String("x"), value.Null)
	}
	digits := random.Int64N(int64(math.Pow10(1+random.IntN(18)))) * pick[int64](random, 1, -1)
	return value.Exact(decimal.New(digits, -int32(pick(random, 0, 0, 1, 2, 3, 8, 15, 17))))
}

func TestShortDecimalsGiveWhatLongOnesDo(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 10_000 {
		x, y := randomDecimal(random), randomDecimal(random)
		precision := random.IntN(value.MaxDigits + 1)
		scale := random.IntN(min(precision, pick(random, 4, value.MaxDigits)) + 1)
		args := []value.Value{x, y, value.Int(int64(precision)), value.Int(int64(scale))}
		for name, short := range shortOperators {
			long := onDecimals(decimalOperators[name])
			want, wantErr := long(args)
			got, err := onShortDecimals(short, long)(args)
			if got != want || (err == nil) != (wantErr == nil) {
				t.Fatalf("%s%v = %v, %v; want %v, %v", name, args, got, err, want, wantErr)
			}
		}

		if got, ok := x.FitShort(precision, scale); ok {
			exact, _ := x.Exact()
			want := exact.Round(int32(scale))
			if got != value.Exact(want) || wholeDigits(want) > precision-scale {
				t.Fatalf("%v as DECIMAL(%d, %d) = %v; want %v", x, precision, scale, got, want)
			}
		}

		want, _ := try2(remainder)(args)
		got, _ := exactRemainder(try2(remainder))(args)
		require.Equal(t, want, got, "mod(%v, %v)", x, y)
	}
}

func TestSkippingToALiteralFindsWhatRegexpDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 1500 {
		expr := randomText(random, 5, "a", "ab", "id=", "é", "\uFFFD", "^", "$", `\b`, `\B`, "(?m:^)", "(&|^)", "(a|é&)", "(?i:k)", "([^&]*)",
			".", "a?", "(b+)", "[aé]", "&{2}", "|", "(?:ab)?", "(é(a))")
		re := regexp.MustCompile(expr)
		for range 20 {
			s := randomText(random, 12, "a", "b", "ab", "id=", "&", "é", "\xff", "\xa9", " ", "\n", "k", "\u212A", "𝄞")
			match := re.FindStringSubmatchIndex(s)
			for group := range re.NumSubexp() + 1 {
				if got, _ := extractMatch(s, expr, group); got != groupOf(s, match, group) {
					t.Fatalf("group %d of %q in %q is %v; want %v", group, expr, s, got, groupOf(s, match, group))
				}
			}
			if got, _ := matches(s, expr); got != (match != nil) {
				t.Fatalf("%q in %q gives %v", expr, s, got)
			}
		}
	}
}

func TestSplitIndexIsAnIndexIntoSplit(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 2000 {
		s, separator := randomText(random, 6, "/", "a", "é", "\xff"), pick(random, "/", "//", "", "é")
		i := random.IntN(6) - 1
		got, err := splitIndex(s, separator, i)
		if parts := split(s, separator); i >= 0 && i < len(parts) {
			require.Equal(t, parts[i], got, "%q, %q, %d", s, separator, i)
			require.NoError(t, err)
		} else {
			require.ErrorIs(t, err, errNull)
		}
	}
}
