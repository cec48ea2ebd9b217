package function

import (
	"slices"
	"time"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/timetext"
	"github.com/skysieve/skysieve/internal/data/value"
)

// class is a set of arguments that a parameter takes.
type class struct {
	// noun names the set in an error.
	noun string
	fits func(Argument) bool
	// check, if it is set, refuses a constant that is not NULL and would fail on every row.
	check func(value.Value) error
	// doubt, if it is set, returns a warning for a constant text that is likely to be a slip.
	doubt func(text string) *catalog.Warning
}

var classes = map[string]class{
	"ANY":    {noun: "a value", fits: anything},
	"NUMBER": {noun: "a number", fits: mayBe(value.Integer, value.Float, value.Double, value.Decimal, value.Boolean)},
	"INT":    {noun: "a whole number", fits: mayBe(value.Integer)},
	"TEXT":   {noun: "a text", fits: mayBeText},
	"STRING": {noun: "a text or BYTES", fits: func(a Argument) bool { return mayBeText(a) || a.Type.Base == value.Bytes }},
	"TIME":   {noun: "a time, such as a TIMESTAMP or datetime(jd)", fits: mayBe(value.Timestamp, value.Date, value.TimeOfDay, value.Text, value.Integer)},

	"COLLECTION": {noun: "an array or a map", fits: mayBeJSON},
	"ARRAY":      {noun: "an array", fits: func(a Argument) bool { return mayBeJSON(a) && !a.Type.Keyed && a.Type.Fields == nil }},
	"MAP":        {noun: "a map", fits: func(a Argument) bool { return mayBeJSON(a) && (a.Type.Keyed || a.Type.Element == nil) }},

	// These are checked if they are constants.
	"REGEXP":   {noun: "a regular expression", fits: anything, check: checkRegexp},
	"FORMAT":   {noun: "a pattern", fits: anything, check: readable[timetext.Pattern], doubt: doubtTimePattern},
	"ZONE":     {noun: "a time zone", fits: mayBeText, check: readable[*time.Location]},
	"PATH":     {noun: "a path", fits: mayBeText, check: readable[jsonPath]},
	"ENCODING": {noun: "an encoding", fits: mayBeText, check: readable[codec]},
	"PART":     {noun: "a part of a time", fits: anything, check: checkPart},
	"UNIT":     {noun: "a unit of time", fits: func(a Argument) bool { return !a.known().IsNull() }, check: readable[unit]},
	"FRACTION": {noun: "a constant from 0 to 1", fits: func(a Argument) bool { return !a.known().IsNull() }, check: checkFraction},
	"TRUTH":    {noun: "TRUE or FALSE", fits: func(a Argument) bool { return a.Constant != nil && held(a.Type).Base == value.Boolean }},
	"COUNT":    {noun: "a constant whole number above 0", fits: func(a Argument) bool { return a.known().Kind() == value.KindInt && a.known().Int() > 0 }},

	// These choose between the rows of one name, so they take no argument whose type is not known.
	"WHOLE":    {noun: "a whole number", fits: is(value.Integer)},
	"DECIMAL":  {noun: "a DECIMAL", fits: is(value.Decimal)},
	"SPELLING": {noun: "a text", fits: is(value.Text)},
	"DATE":     {noun: "a DATE", fits: is(value.Date)},
	"BYTES":    {noun: "BYTES", fits: is(value.Bytes)},
	"ZONED":    {noun: "a TIMESTAMP_LTZ", fits: func(a Argument) bool { return a.Type.Zoned }},
	"KEYWORD":  {noun: "a keyword", fits: func(a Argument) bool { return a.Word != "" }},
}

var (
	// mayBeText also takes the types that every dialect spells alike.
	mayBeText = mayBe(value.Text, value.JSON, value.Integer, value.Timestamp, value.Date, value.TimeOfDay)
	mayBeJSON = mayBe(value.JSON, value.Text)
)

func anything(Argument) bool { return true }

func is(t value.Type) func(Argument) bool { return func(a Argument) bool { return a.Type.Base == t } }

// mayBe returns a test for arguments of some types. It lets through those whose type is not known.
func mayBe(types ...value.Type) func(Argument) bool {
	return func(a Argument) bool {
		return a.Type.Base == value.Any && a.Word == "" || slices.Contains(types, a.Type.Base)
	}
}
