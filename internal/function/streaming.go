package function

import (
	"errors"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/skysieve/skysieve/internal/catalog"
	"github.com/skysieve/skysieve/internal/value"
)

const millisPerDay = 24 * 60 * 60 * 1000

// streaming returns the functions that streaming SQL has, and the hidden ones into which its other forms are respelt.
func streaming() []*catalog.Function {
	all := []*catalog.Function{
		{
			Name: "timestampdiff", Params: "unit, earlier, later", Arity: 3, Returns: value.Integer, Doc: "The whole SECONDs, MINUTEs, HOURs or DAYs between two times.",
			Call: ofTimes(func(ms []int64) value.Value { return value.Int((ms[2] - ms[1]) / max(ms[0], 1)) }),
		},
		{
			Name: "timestampadd", Params: "unit, count, time", Arity: 3, Returns: value.Timestamp, Doc: "A time so many SECONDs, MINUTEs, HOURs or DAYs later.",
			Call: ofTimes(func(ms []int64) value.Value { return value.Millis(ms[2] + ms[0]*ms[1]) }),
		},
		{Name: "step", Params: "time BY interval", Arity: 2, Returns: value.Timestamp, Call: floor, Doc: "A time, rounded down to a multiple of an INTERVAL."},
		{Name: "time_floor", Arity: 2, Returns: value.Timestamp, Hidden: true, Call: floor},
		{Name: "time_text", Arity: 1, Returns: value.Timestamp, Hidden: true, Call: ofTimes(func(ms []int64) value.Value { return value.Millis(ms[0]) })},
		{Name: "time_seconds", Arity: 1, Returns: value.Integer, Hidden: true, Call: ofTimes(func(ms []int64) value.Value { return value.Int(value.FloorTo(ms[0], 1000) / 1000) })},
		{Name: "time_add", Arity: 2, Hidden: true, Call: addTime},
		{Name: "interval_ms", Arity: 1, Returns: value.Integer, Hidden: true, Call: func(args []value.Value) (value.Value, error) { return args[0], nil }},
		{Name: "rowtime_of", Arity: 1, Returns: value.Integer, Hidden: true, EventTime: true, Clock: func(at time.Time) value.Value { return value.Int(at.UnixMilli()) }},
	}
	for typ := value.Any; typ <= value.Bytes; typ++ {
		all = append(all, &catalog.Function{Name: "field_" + strings.ToLower(typ.String()), Arity: -1, Returns: typ, Hidden: true, Call: field(typ)})
	}
	return all
}

var errNotATime = errors.New("a time is a TIMESTAMP, or whole milliseconds since 1970 such as ROWTIME")

// ofTimes gives a function its arguments in milliseconds.
func ofTimes(compute func(ms []int64) value.Value) func([]value.Value) (value.Value, error) {
	return func(args []value.Value) (value.Value, error) {
		ms := make([]int64, len(args))
		for i, arg := range args {
			var ok bool
			if ms[i], ok = arg.Millis(); arg.IsNull() {
				return value.Null, nil
			} else if !ok {
				return value.Null, errNotATime
			}
		}
		return compute(ms), nil
	}
}

var (
	floor     = ofTimes(func(ms []int64) value.Value { return value.Millis(value.FloorTo(ms[0], max(ms[1], 1))) })
	addToText = ofTimes(func(ms []int64) value.Value { return value.Millis(ms[0] + ms[1]) })
)

// addTime keeps the form of the time: a timestamp, milliseconds, or days such as a Julian date.
func addTime(args []value.Value) (value.Value, error) {
	switch x, y := args[0], args[1]; {
	case x.Kind() == value.KindInt && y.Kind() == value.KindInt:
		return value.Int(x.Int() + y.Int()), nil
	case x.Kind() == value.KindReal:
		return value.Real(x.Real() + y.Real()/millisPerDay), nil
	case y.Kind() == value.KindReal:
		return value.Real(y.Real() + x.Real()/millisPerDay), nil
	}
	return addToText(args)
}

// field follows names, in any letter case, into JSON text.
func field(typ value.Type) func([]value.Value) (value.Value, error) {
	return func(args []value.Value) (value.Value, error) {
		if len(args) == 0 {
			return value.Null, nil
		}
		found := gjson.Parse(args[0].Text())
		for _, name := range args[1:] {
			object := found
			found = gjson.Result{}
			object.ForEach(func(key, member gjson.Result) bool {
				if key.Type == gjson.String && strings.EqualFold(key.Str, name.Text()) {
					found = member
				}
				return !found.Exists()
			})
		}
		switch {
		case found.Type == gjson.Null:
			return value.Null, nil
		case found.Type == gjson.String && typ != value.JSON:
			return typ.Convert(value.String(found.Str))
		case typ != value.Any || found.Type == gjson.JSON:
			return typ.Convert(value.String(found.Raw))
		case found.Type != gjson.Number:
			return value.Bool(found.Bool()), nil
		case strings.ContainsAny(found.Raw, ".eE"):
			return value.Real(found.Num), nil
		}
		return value.Int(found.Int()), nil
	}
}
