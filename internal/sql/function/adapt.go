package function

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"github.com/skysieve/skysieve/internal/data/timetext"
	"github.com/skysieve/skysieve/internal/data/value"
)

// This file makes implementations of plain Go functions. The adapters fn1 to fn4 take one with so many parameters, and try1 to try4
// take one that may fail. They convert the arguments and the result. A NULL argument makes the result NULL, unless its
// parameter is a value.Value.

// maxTextBytes bounds a result before it is built. SQLite would refuse a longer one, but only afterwards.
const maxTextBytes = 1 << 20

var (
	errTooLong = fmt.Errorf("the result is over the limit of %d MiB", maxTextBytes>>20)
	// errNull makes an adapter give NULL.
	errNull = errors.New("an argument is NULL")
)

// blob is a string that SQL sees as BYTES.
type blob string

// read converts an argument. It records a failure in *problem, where errNull wins over any other.
func read[T any](v value.Value, problem *error) (out T) {
	if raw, ok := any(&out).(*value.Value); ok {
		*raw = v
		return out
	}
	if v.IsNull() {
		*problem = errNull
		return out
	}
	var err error
	switch out := any(&out).(type) {
	case *string:
		*out = v.Text()
	case *int:
		if v.Kind() != value.KindInt {
			v, err = value.Integer.Convert(v)
		}
		*out = int(v.Int())
	case *float64:
		v, err = value.Double.Convert(v)
		*out = v.Real()
	case *bool:
		*out = v.Real() != 0
	case *value.Type:
		*out = value.Type(v.Int())
	case *decimal.Decimal:
		*out, err = toDecimal(v)
	case *time.Time:
		*out, err = toTime(v)
	case **time.Location:
		*out, err = timetext.Zone(v.Text())
	case *timetext.Pattern:
		*out, err = timePatterns.get(v.Text())
	case *unit:
		*out, err = toUnit(v)
	case *codec:
		*out, err = findCodec(v.Text())
	case *jsonPath:
		*out, err = jsonPaths.get(v.Text())
	default:
		panic("a function has a parameter of an unknown type")
	}
	if *problem == nil {
		*problem = err
	}
	return out
}

// readable is the check of a constant that is to be read as a T.
func readable[T any](v value.Value) (err error) {
	read[T](v, &err)
	return err
}

// write converts a result.
func write[T any](result T, err error) (value.Value, error) {
	if err != nil {
		return failed(err)
	}
	switch result := any(result).(type) {
	case value.Value:
		return result, nil
	case string:
		return value.String(result), nil
	case blob:
		return value.Blob(string(result)), nil
	case int:
		return value.Int(int64(result)), nil
	case float64:
		return value.Real(result), nil
	case bool:
		return value.Bool(result), nil
	case decimal.Decimal:
		return value.Exact(result), nil
	case time.Time:
		return value.Time(result), nil
	case []string:
		return arrayOfTexts(result), nil
	case array:
		return result.value(), nil
	case *object:
		return result.value(), nil
	}
	panic("a function has a result of an unknown type")
}

func failed(err error) (value.Value, error) {
	if errors.Is(err, errNull) {
		return value.Null, nil
	}
	return value.Null, err
}

func try1[A, R any](f func(A) (R, error)) implementation {
	return func(args []value.Value) (_ value.Value, err error) {
		a := read[A](args[0], &err)
		if err != nil {
			return failed(err)
		}
		return write(f(a))
	}
}

func try2[A, B, R any](f func(A, B) (R, error)) implementation {
	return func(args []value.Value) (_ value.Value, err error) {
		a, b := read[A](args[0], &err), read[B](args[1], &err)
		if err != nil {
			return failed(err)
		}
		return write(f(a, b))
	}
}

func try3[A, B, C, R any](f func(A, B, C) (R, error)) implementation {
	return func(args []value.Value) (_ value.Value, err error) {
		a, b, c := read[A](args[0], &err), read[B](args[1], &err), read[C](args[2], &err)
		if err != nil {
			return failed(err)
		}
		return write(f(a, b, c))
	}
}

func try4[A, B, C, D, R any](f func(A, B, C, D) (R, error)) implementation {
	return func(args []value.Value) (_ value.Value, err error) {
		a, b, c, d := read[A](args[0], &err), read[B](args[1], &err), read[C](args[2], &err), read[D](args[3], &err)
		if err != nil {
			return failed(err)
		}
		return write(f(a, b, c, d))
	}
}

func fn1[A, R any](f func(A) R) implementation {
	return try1(func(a A) (R, error) { return f(a), nil })
}

func fn2[A, B, R any](f func(A, B) R) implementation {
	return try2(func(a A, b B) (R, error) { return f(a, b), nil })
}

func fn3[A, B, C, R any](f func(A, B, C) R) implementation {
	return try3(func(a A, b B, c C) (R, error) { return f(a, b, c), nil })
}

func fn4[A, B, C, D, R any](f func(A, B, C, D) R) implementation {
	return try4(func(a A, b B, c C, d D) (R, error) { return f(a, b, c, d), nil })
}

// orElse makes an implementation give some value in place of NULL.
func orElse(otherwise value.Value, call implementation) implementation {
	return func(args []value.Value) (value.Value, error) {
		result, err := call(args)
		if result.IsNull() {
			return otherwise, err
		}
		return result, err
	}
}

// unlessNull makes an implementation give NULL if any argument is NULL.
func unlessNull(call implementation) implementation {
	return func(args []value.Value) (value.Value, error) {
		if slices.ContainsFunc(args, value.Value.IsNull) {
			return value.Null, nil
		}
		return call(args)
	}
}

// swapped makes an implementation take its first two arguments in the other order.
func swapped(call implementation) implementation {
	return func(args []value.Value) (value.Value, error) {
		return call(append([]value.Value{args[1], args[0]}, args[2:]...))
	}
}
