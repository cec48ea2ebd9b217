package function

import (
	"fmt"
	"math"
	"strings"

	"github.com/skysieve/skysieve/internal/data/value"
)

// signature is a function's name and parameters.
type signature struct {
	name   string
	params []param
	// least and most bound the number of arguments.
	least, most int
}

type param struct {
	name string
	class
	optional bool
}

// class is a set of arguments that a parameter takes.
type class struct {
	// noun names the set in an error.
	noun string
	fits func(Argument) bool
	// check, if it is set, refuses a constant that is not NULL and would fail on every row.
	check func(value.Value) error
}

// parseSignature reads a text such as "lpad(TEXT, length INT, pad TEXT?)". A parameter has a name, a class in capitals, or both.
// Without a class it takes any value. After it, "?" says that it may be left out, and "..." that it may be repeated.
func parseSignature(text string) signature {
	name, list, _ := strings.Cut(strings.TrimSuffix(text, ")"), "(")
	s := signature{name: name}
	for spec := range strings.SplitSeq(list, ", ") {
		if spec == "" {
			break
		}
		spec, repeats := strings.CutSuffix(spec, "...")
		spec, optional := strings.CutSuffix(spec, "?")
		words := strings.Fields(spec)
		last := words[len(words)-1]
		class, known := classes[last]
		if !known && last != strings.ToLower(last) {
			panic("no such class of parameter in " + text)
		}
		if !known {
			class = classes["ANY"]
		}
		s.params = append(s.params, param{strings.ToLower(words[0]), class, optional})
		s.most++
		if !optional {
			s.least++
		}
		if repeats {
			s.most = math.MaxInt
		}
	}
	return s
}

// param returns the parameter that an argument is for.
func (s *signature) param(i int) param { return s.params[min(i, len(s.params)-1)] }

// help spells the parameters for the manual.
func (s *signature) help() string {
	var names []string
	for _, p := range s.params {
		if p.optional {
			p.name = "[" + p.name + "]"
		}
		names = append(names, p.name)
	}
	if s.most == math.MaxInt {
		names = append(names, "...")
	}
	return strings.Join(names, ", ")
}

// misfit returns nil if the arguments are of the number and the types that the function takes.
func (s *signature) misfit(name string, args []Argument) *Error {
	if len(args) < s.least || len(args) > s.most {
		return &Error{Argument: -1, Message: fmt.Sprintf("wrong number of arguments to function %s()", name)}
	}
	for i, arg := range args {
		if p := s.param(i); !p.fits(arg) {
			return &Error{Argument: i, Message: fmt.Sprintf("argument %d of %s() must be %s, but it is %s", i+1, name, p.noun, arg.describe())}
		}
	}
	return nil
}

// of returns a test for arguments of some types. It lets through those whose type is not known.
func of(types ...value.Type) func(Argument) bool {
	return func(a Argument) bool {
		for _, t := range types {
			if a.Type.Base == t {
				return true
			}
		}
		return a.Type.Base == value.Any && a.Word == ""
	}
}

var (
	isNumber = of(value.Integer, value.Float, value.Double, value.Decimal, value.Boolean)
	isText   = of(value.Text, value.JSON)
)

var classes = map[string]class{
	"ANY":      {noun: "a value", fits: func(Argument) bool { return true }},
	"NUMBER":   {noun: "a number", fits: isNumber},
	"INT":      {noun: "a whole number", fits: of(value.Integer)},
	"TEXT":     {noun: "a text", fits: isText},
	"FRACTION": {noun: "a constant from 0 to 1", fits: func(a Argument) bool { return a.Constant != nil && !a.isNull() }, check: checkFraction},
	"WHOLE":    {noun: "a whole number", fits: func(a Argument) bool { return a.Type.Base == value.Integer }},
	"DECIMAL":  {noun: "a DECIMAL", fits: func(a Argument) bool { return a.Type.Base == value.Decimal }},
}
