package condition

// Builtin is one of SQLite's own operators or functions of numbers.
type Builtin uint8

// The built-ins that a condition may use.
const (
	Add Builtin = iota
	Subtract
	Multiply
	Divide
	Remainder
	Abs
	Floor
	Ceil
	Round
	Sqrt
	Radians
	Degrees
	Pi
	Sin
	Cos
	Tan
	Asin
	Acos
	Atan
	Exp
	Ln
	Log10
	Power
	ToReal
	ToInteger
	IsNull // 1 for NULL, and 0 for a number
	Coalesce
	Min
	Max
	SmallDifference // as Subtract, but it fails for an operand whose magnitude is over SmallLimit
)

// signature says how a built-in may be called.
type signature struct {
	builtin Builtin
	arity   int
	// variadic built-ins also take more than two arguments: f(a, b, c) is f(f(a, b), c).
	variadic bool
	cost     int
	// result returns the kind of the result from those of the first and last arguments.
	// It returns KindNone if the built-in cannot be computed exactly for such arguments.
	result func(x, y Kind) Kind
}

// signatures has the built-ins by their names in SQL.
var signatures = map[string]signature{
	"+": {builtin: Add, arity: 2, cost: 1, result: widerKind},
	"-": {builtin: Subtract, arity: 2, cost: 1, result: widerKind},
	"*": {builtin: Multiply, arity: 2, cost: 1, result: widerKind},
	"/": {builtin: Divide, arity: 2, cost: 3, result: quotientKind},
	"%": {builtin: Remainder, arity: 2, cost: 5, result: remainderKind},

	"abs":     {builtin: Abs, arity: 1, cost: 3, result: commonKind},
	"floor":   {builtin: Floor, arity: 1, cost: 3, result: commonKind},
	"ceil":    {builtin: Ceil, arity: 1, cost: 3, result: commonKind},
	"ceiling": {builtin: Ceil, arity: 1, cost: 3, result: commonKind},
	"round":   {builtin: Round, arity: 1, cost: 3, result: alwaysReal},
	"sqrt":    {builtin: Sqrt, arity: 1, cost: 3, result: alwaysReal},
	"radians": {builtin: Radians, arity: 1, cost: 3, result: alwaysReal},
	"degrees": {builtin: Degrees, arity: 1, cost: 3, result: alwaysReal},
	"pi":      {builtin: Pi, result: alwaysReal},

	"sin":   {builtin: Sin, arity: 1, cost: 20, result: alwaysReal},
	"cos":   {builtin: Cos, arity: 1, cost: 20, result: alwaysReal},
	"tan":   {builtin: Tan, arity: 1, cost: 20, result: alwaysReal},
	"asin":  {builtin: Asin, arity: 1, cost: 20, result: alwaysReal},
	"acos":  {builtin: Acos, arity: 1, cost: 20, result: alwaysReal},
	"atan":  {builtin: Atan, arity: 1, cost: 20, result: alwaysReal},
	"exp":   {builtin: Exp, arity: 1, cost: 20, result: alwaysReal},
	"ln":    {builtin: Ln, arity: 1, cost: 20, result: alwaysReal},
	"log":   {builtin: Log10, arity: 1, cost: 20, result: alwaysReal},
	"log10": {builtin: Log10, arity: 1, cost: 20, result: alwaysReal},
	"pow":   {builtin: Power, arity: 2, cost: 50, result: alwaysReal},
	"power": {builtin: Power, arity: 2, cost: 50, result: alwaysReal},

	"cast as REAL":    {builtin: ToReal, arity: 1, cost: 1, result: alwaysReal},
	"cast as INTEGER": {builtin: ToInteger, arity: 1, cost: 3, result: alwaysInt},

	"is null":  {builtin: IsNull, arity: 1, cost: 3, result: alwaysReal},
	"coalesce": {builtin: Coalesce, arity: 2, variadic: true, cost: 3, result: commonKind},
	"ifnull":   {builtin: Coalesce, arity: 2, variadic: true, cost: 3, result: commonKind},
	"min":      {builtin: Min, arity: 2, variadic: true, cost: 3, result: commonKind},
	"max":      {builtin: Max, arity: 2, variadic: true, cost: 3, result: commonKind},
}

// Apply returns a call of one of SQLite's own operators or functions of numbers, such as "+" or "sqrt".
func Apply(name string, args ...*Node) *Node {
	sig, ok := signatures[name]
	if !ok {
		return nil
	}
	for _, arg := range args {
		if !arg.isNumber() {
			return nil
		}
	}
	if sig.variadic && len(args) > sig.arity {
		firstPair := Apply(name, args[:2]...)
		return Apply(name, append([]*Node{firstPair}, args[2:]...)...)
	}
	if len(args) != sig.arity {
		return nil
	}

	first, last := KindReal, KindReal
	if len(args) > 0 {
		first, last = args[0].Kind, args[len(args)-1].Kind
	}
	kind := sig.result(first, last)
	if kind == KindNone {
		return nil
	}
	n := &Node{Op: OpBuiltin, Kind: kind, Builtin: sig.builtin, Args: args, cost: sig.cost}
	n.shareIfPossible(name)
	return n
}

func alwaysReal(_, _ Kind) Kind { return KindReal }

func alwaysInt(_, _ Kind) Kind { return KindInt }

// commonKind is the kind of a result that is held as one of the arguments is.
func commonKind(x, y Kind) Kind {
	if x != y {
		return KindMixed
	}
	return x
}

// widerKind is the kind of a sum or a product, which is real if either operand is.
func widerKind(x, y Kind) Kind {
	if x == KindReal || y == KindReal {
		return KindReal
	}
	return commonKind(x, y)
}

// quotientKind refuses mixed operands. SQLite truncates the quotient of two integers, so it must be known whether both are.
func quotientKind(x, y Kind) Kind {
	kind := widerKind(x, y)
	if kind == KindMixed {
		return KindNone
	}
	return kind
}

// remainderKind refuses anything but two integers.
func remainderKind(x, y Kind) Kind {
	if x != KindInt || y != KindInt {
		return KindNone
	}
	return KindInt
}
