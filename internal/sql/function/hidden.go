package function

import (
	"strings"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
)

// CallModule names the hidden function through which queries call users' functions in WebAssembly. One call may take long.
const CallModule = "call_module"

// hidden returns the functions into which package bind lowers operators, casts, fields and subscripts. Users cannot call them.
// Each gives NULL if its first argument is NULL.
func hidden() []*catalog.Function {
	var all []*catalog.Function
	add := func(name string, arity int, returns value.Type, call implementation) {
		all = append(all, &catalog.Function{Name: name, Arity: arity, Returns: returns, Hidden: true, Call: func(args []value.Value) (value.Value, error) {
			if len(args) == 0 || args[0].IsNull() {
				return value.Null, nil
			}
			return call(args)
		}})
	}

	add("time_millis", 1, value.Integer, onMillis(asMillis))    // a time that is compared with ROWTIME
	add("time_text", 1, value.Timestamp, onMillis(asTimestamp)) // CAST(time AS TIMESTAMP)
	add("time_floor", -1, value.Timestamp, onMillis(floorFrom)) // FLOOR(time TO unit)
	add("time_add", 2, value.Any, addTime)                      // time + INTERVAL ...
	add("time_of_day_add", 2, value.TimeOfDay, addToTimeOfDay)
	add("time_in_zone", 2, value.Timestamp, toWallClock)
	add("time_from_zone", 2, value.Timestamp, fromWallClock)

	// The operands of comparisons.
	add("as_time", 1, value.Timestamp, orUnchanged(readTimeText))
	add("as_number", 1, value.Any, orNull(readNumberText))
	add("as_number_or_text", 1, value.Any, orUnchanged(readNumberText))

	// The operands of casts.
	add("if_time", 1, value.Any, orNull(keepTime))
	add("if_number", 1, value.Any, orNull(keepNumber))
	add("if_begins_with_number", 1, value.Any, orNull(keepLeadingNumber))
	add("cast_boolean", 1, value.Boolean, orNull(readTruth))
	add("cast_float", 1, value.Float, func(args []value.Value) (value.Value, error) {
		return value.Real(float64(float32(args[0].Real()))), nil
	})
	add("cast_time", 1, value.TimeOfDay, fn1(func(x value.Value) value.Value {
		clock, _ := value.TimeOfDay.Convert(x)
		return clock
	}))
	add("java_digits", 2, value.Text, fn2(javaDigits))
	add("json_respelt", 2, value.JSON, respellJSON)
	add("float_digits", 1, value.Text, floatDigits)

	// These take a precision and a scale after their operands.
	add("decimal_round", 3, value.Decimal, roundDecimal)
	for name, compute := range decimalOperators {
		add(name, 4, value.Decimal, onShortDecimals(shortOperators[name], onDecimals(compute)))
	}
	add("decimal_text", 2, value.Text, decimalText)
	add("decimal_key", 1, value.Text, decimalKey)

	add("json_at", 3, value.JSON, elementAt)       // container[key]
	add("json_of_each", 2, value.JSON, jsonOfEach) // UNNEST
	for typ := value.Any; typ <= value.TimeOfDay; typ++ {
		add("field_"+strings.ToLower(typ.String()), -1, typ, field(typ)) // record.field, for a field of each type
	}
	// This is for several calls of EXPLODE. Either of its arrays may be NULL.
	return append(all, &catalog.Function{Name: "json_padded", Arity: 2, Returns: value.JSON, Hidden: true, Call: paddedToMatch})
}
