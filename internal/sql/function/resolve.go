package function

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
)

// Argument is what is known of an argument when a query is compiled.
type Argument struct {
	Type catalog.Type
	// Constant is set for a literal, even NULL, and for an INTERVAL, which is its milliseconds.
	Constant *value.Value
	// Word is set, in lower case, for a keyword such as a unit. The function is given it as a text.
	Word string
	// Millis is set for a number that is known to count milliseconds, as ROWTIME does.
	Millis bool
}

func (a Argument) isNull() bool { return a.Constant != nil && a.Constant.IsNull() }

// known returns the value of a constant or a keyword, and otherwise NULL.
func (a Argument) known() value.Value {
	switch {
	case a.Word != "":
		return value.String(a.Word)
	case a.Constant != nil:
		return *a.Constant
	}
	return value.Null
}

func (a Argument) describe() string {
	if a.Word != "" {
		return strings.ToUpper(a.Word)
	}
	return "of type " + a.Type.String()
}

// Choice says how to make a call.
type Choice struct {
	// Function is called by its Name.
	Function *catalog.Function
	Kind     Kind
	Type     catalog.Type
	// Extra are constants to pass after the arguments.
	Extra   []value.Value
	Warning *catalog.Warning
	// Numeric is set if the function computes with numbers.
	Numeric bool
}

// ErrUnknown is the error for a name that no function has.
var ErrUnknown = errors.New("no such function")

// Error says why a function cannot be called with some arguments.
type Error struct {
	Message, Hint string
	// Argument is the index of the argument that is at fault, or -1.
	Argument int
}

func (e *Error) Error() string { return e.Message }

// site is a call that is being resolved.
type site struct {
	name    string
	meaning catalog.Meaning
	zone    *time.Location
	args    []Argument
	// result is set once a row has been chosen.
	result catalog.Type
}

// resultType passes the type of the result to an implementation.
func resultType(c *site) []value.Value { return passType(c.result) }

func passType(t catalog.Type) []value.Value { return []value.Value{value.Int(int64(t.Base))} }

// Resolve chooses the function for a call, and checks its arguments. The name is in lower case.
// all are the stream's functions, and zone is the query's time zone, or nil for UTC. An error is [ErrUnknown] or an [*Error].
func Resolve(all []*catalog.Function, name string, m catalog.Meaning, zone *time.Location, args []Argument) (Choice, error) {
	c := &site{name: name, meaning: m, zone: cmp.Or(zone, time.UTC), args: args}
	rows := table().rows[name]
	if rows == nil {
		return c.resolveAdded(all)
	}
	var differs string
	var problem *Error
	for _, r := range rows {
		if r.only != nil && !slices.Contains(r.only, m.Dialect) || r.strict && !m.Strict {
			continue
		}
		misfit := r.misfit(name, args)
		switch {
		case misfit != nil:
			if problem == nil || misfit.Argument >= problem.Argument {
				problem = misfit
			}
		case r.when != nil && !r.when(c):
		case r.differs != "" && !m.Strict:
			differs = cmp.Or(differs, r.differs)
		default:
			return c.choose(r, cmp.Or(c.passedOver(r, differs), c.doubt(r)))
		}
	}
	if problem == nil {
		return Choice{}, ErrUnknown
	}
	problem.Hint = usage(name, rows)
	return Choice{}, problem
}

func (c *site) choose(r *row, warning *catalog.Warning) (Choice, error) {
	if problem := c.checkConstants(r); problem != nil {
		if slip := c.doubtText(r, problem.Argument); slip != nil {
			problem.Hint = slip.Hint
		}
		if !r.released {
			return Choice{}, problem
		}
		warning = &catalog.Warning{Message: problem.Message, Hint: strings.TrimSpace("The call fails for every row that reaches it. " + problem.Hint)}
	}
	c.result = r.gives(c.args)
	choice := Choice{Function: table().functions[r.as], Kind: r.kind, Type: c.result, Extra: r.defaults(c), Warning: cmp.Or(warning, r.warning)}
	choice.Numeric = r.numeric || r.kind == Aggregate && (r.name == "sum" || r.usualType().Base == value.Double)
	if (r.as == "min" || r.as == "max") && len(c.args) > 1 {
		choice.Kind = Scalar
	}
	if r.extra != nil {
		choice.Extra = append(choice.Extra, r.extra(c)...)
	}
	return choice, nil
}

func (c *site) checkConstants(r *row) *Error {
	for i, arg := range c.args {
		check := r.param(i).check
		if check == nil || arg.known().IsNull() {
			continue
		}
		if err := check(arg.known()); err != nil {
			return &Error{Argument: i, Message: fmt.Sprintf("%s: %v", c.name, err)}
		}
	}
	return nil
}

// resolveAdded resolves a call of a function that is not in the table, such as one of astronomy.
func (c *site) resolveAdded(all []*catalog.Function) (Choice, error) {
	i := slices.IndexFunc(all, func(f *catalog.Function) bool { return f.Name == c.name && !f.Hidden })
	if i < 0 {
		return Choice{}, ErrUnknown
	}
	f := all[i]
	if f.Arity >= 0 && f.Arity != len(c.args) {
		message := fmt.Sprintf("wrong number of arguments to function %s()", f.Name)
		return Choice{}, &Error{Argument: -1, Message: message, Hint: fmt.Sprintf("Write %s(%s).", f.Name, f.Params)}
	}
	choice := Choice{Function: f, Type: catalog.TypeOf(f.Returns), Numeric: f.Numeric}
	if f.Returns == value.Boolean {
		choice.Type = truth(nil)
	}
	if f.Aggregate {
		choice.Kind = Aggregate
	}
	return choice, nil
}

// usage shows the ways to call a function.
func usage(name string, rows []*row) string {
	var forms []string
	for _, r := range rows {
		if r.doc != "" {
			forms = append(forms, name+"("+r.help()+")")
		}
	}
	if forms == nil {
		return ""
	}
	return "Write " + strings.Join(forms, " or ") + "."
}
