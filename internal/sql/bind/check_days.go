package bind

import (
	"math"
	"slices"
	"strings"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// A Julian date and an MJD are both numbers of days, and differ by 2400000.5. To find where one is taken for the other,
// this file works out roughly what a sum, or the difference between the sides of a comparison, comes to for a time of these years.
// If that is near 2400000, a conversion is missing.

const (
	mjdZero = 2400000.5
	// usualMJD is a day in 2025, and spread is some fifty years.
	usualMJD, spread = 61000, 20000
	// maxTerms bounds the work on one sum, whose terms may come from subqueries.
	maxTerms = 200
)

// estimate is what is known of a sum.
type estimate struct {
	total float64
	// times has a term of each count that is in the sum.
	times      map[catalog.TimeCount]*tree.Expr
	hasUnknown bool
	terms      int
}

func (e *estimate) isNear(day float64) bool { return !e.hasUnknown && math.Abs(e.total-day) < spread }

// seemsDays reports whether an expression comes to about a Julian date or an MJD of these years.
func (c *checker) seemsDays(e *tree.Expr) bool {
	sum := c.estimate(e, integer(0))
	return sum.isNear(usualMJD) || sum.isNear(usualMJD+mjdZero)
}

// epochFunctions take a number for seconds or milliseconds since 1970.
var epochFunctions = []string{"to_timestamp_ltz", "from_unixtime", "ksql_from_unixtime", "date_format", "timestamptostring", "epoch_seconds"}

// checkDays looks at a sum, a comparison or the call of a date function.
func (c *checker) checkDays(e *tree.Expr) {
	switch {
	case e.Is(tree.Operator, "+", "-") && !c.counted[e]:
		c.checkDifference(e, e, integer(0))
	case e.IsComparison() || e.Is(tree.Operator, tree.OpBetween):
		c.checkDifference(e, e.Args[0], e.Args[1])
		c.checkDifference(e, e.Args[0], last(e.Args))
		isMillis := func(arg *tree.Expr) bool { return countsMillis(c.source(arg)) }
		if i := slices.IndexFunc(e.Args, c.seemsDays); i >= 0 && slices.ContainsFunc(e.Args, isMillis) {
			c.warn(start(e.Span), "milliseconds since 1970 are compared with what seems to be a Julian date or an MJD",
				"Compare them with a time, such as '2026-03-15 04:30:00' or CAST(datetime(jd) AS TIMESTAMP).")
		}
	case e.Is(tree.Call, epochFunctions...) && len(e.Args) > 0 && c.seemsDays(e.Args[0]) && !isConstant(e.Args[0], value.KindInt):
		c.warn(start(e.Span), "this function counts from 1970, and is given what seems to be a Julian date or an MJD",
			"To make a time, write datetime(jd) or datetime(mjd + 2400000.5).")
	case e.Is(tree.Call, dateFunctions...) && !slices.ContainsFunc(e.Args, isUnitModifier):
		for _, arg := range e.Args {
			column := arg.Column()
			isNamedSo := column != nil && strings.Contains(strings.ToLower(column.Name), "mjd")
			if isNamedSo || c.estimate(arg, integer(0)).isNear(usualMJD) {
				c.warn(start(arg.Span), e.Text+"() takes a number for a Julian date, not a modified one", "Write "+describe(arg)+" + 2400000.5")
			}
		}
	}
}

func (c *checker) checkDifference(at, x, y *tree.Expr) {
	sum := c.estimate(x, y)
	if sum.times == nil || math.Abs(math.Abs(sum.total)-mjdZero) > spread {
		return
	}
	const conversion = "An MJD is a Julian date less 2400000.5."
	jd, mjd := sum.times[catalog.JD], sum.times[catalog.MJD]
	switch {
	case jd != nil && mjd != nil:
		message := describe(jd) + " is a Julian date and " + describe(mjd) + " is an MJD, so they are always about 2400000 days apart"
		c.warn(start(at.Span), message, c.otherClock(jd, catalog.MJD)+c.otherClock(mjd, catalog.JD)+conversion)
	case sum.hasUnknown:
	case jd != nil:
		c.warn(start(at.Span), describe(jd)+" is a Julian date, and the number beside it seems to be an MJD", conversion)
	default:
		c.warn(start(at.Span), describe(mjd)+" is an MJD, and the number beside it seems to be a Julian date", conversion)
	}
}

// otherClock suggests, for a call that gives the present time, the function that gives it in another count. It returns "" for anything else.
func (c *checker) otherClock(e *tree.Expr, count catalog.TimeCount) string {
	i := slices.IndexFunc(c.functions, func(f *catalog.Function) bool { return f.Clock != nil && f.Count == count })
	if i < 0 || e.Kind != tree.Call || len(e.Args) > 0 {
		return ""
	}
	return "Write " + c.functions[i].Name + "() in place of " + e.Text + "(). "
}

// estimate returns what is known of x - y.
func (c *checker) estimate(x, y *tree.Expr) *estimate {
	sum := &estimate{}
	c.addTerm(sum, x, 1)
	c.addTerm(sum, y, -1)
	return sum
}

func (c *checker) addTerm(sum *estimate, term *tree.Expr, sign float64) {
	sum.terms++
	e := c.source(term)
	switch count := daysOf(e, c.functions); {
	case sum.terms > maxTerms:
		sum.hasUnknown = true
	case count == catalog.JD || count == catalog.MJD:
		if sum.times == nil {
			sum.times = map[catalog.TimeCount]*tree.Expr{}
		}
		sum.times[count] = e
		sum.total += sign * usualMJD
		if count == catalog.JD {
			sum.total += sign * mjdZero
		}
	case e.Is(tree.Operator, "+") || e.Is(tree.Call, "decimal_add"):
		c.counted[e] = true
		c.addTerm(sum, e.Args[0], sign)
		c.addTerm(sum, e.Args[1], sign)
	case e.Is(tree.Operator, "-") || e.Is(tree.Call, "decimal_subtract"):
		c.counted[e] = true
		c.addTerm(sum, e.Args[0], sign)
		c.addTerm(sum, e.Args[1], -sign)
	case e.Is(tree.Operator, tree.OpNegate):
		c.addTerm(sum, e.Args[0], -sign)
	case e.Is(tree.Subquery, ""):
		c.addTerm(sum, e.Query.Arms[0].Items[0].Expr, sign)
	case len(e.Args) > 0 && (e.Is(tree.Cast) || e.Is(tree.Call, "decimal_key") || e.Is(tree.Call, sameMagnitude...)):
		c.addTerm(sum, e.Args[0], sign)
	case isConstant(e, value.KindInt) || isConstant(e, value.KindReal):
		sum.total += sign * e.Value.Real()
	default:
		sum.hasUnknown = true
	}
}
