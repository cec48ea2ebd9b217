package function

import (
	"fmt"
	"math"
	"slices"
	"strconv"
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
	// otherwise spells the value that an optional parameter has by default, if it has one.
	otherwise string
}

// parseSignature reads a text such as "lpad(TEXT, length INT, pad TEXT?)". A parameter has a name, a class in capitals, or both.
// Without a class it takes any value. After it, "?" says that it may be left out, and "..." that it may be repeated.
// "=" gives its default: a whole number, a quoted text, NULL, or max for the greatest number.
func parseSignature(text string) signature {
	name, list, _ := strings.Cut(strings.TrimSuffix(text, ")"), "(")
	s := signature{name: name}
	for spec := range strings.SplitSeq(list, ", ") {
		if spec == "" {
			break
		}
		spec, repeats := strings.CutSuffix(spec, "...")
		spec, optional := strings.CutSuffix(spec, "?")
		spec, otherwise, hasDefault := strings.Cut(spec, "=")
		optional = optional || hasDefault
		words := strings.Fields(spec)
		last := words[len(words)-1]
		class, known := classes[last]
		if !known && last != strings.ToLower(last) {
			panic("no such class of parameter in " + text)
		}
		if !known {
			class = classes["ANY"]
		}
		s.params = append(s.params, param{strings.ToLower(words[0]), class, optional, otherwise})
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

// defaults returns the values of the parameters that a call has left out.
func (s *signature) defaults(c *site) (values []value.Value) {
	for _, p := range s.params[min(len(c.args), len(s.params)):] {
		switch n, err := strconv.ParseInt(p.otherwise, 10, 64); {
		case p.otherwise == "":
		case err == nil:
			values = append(values, value.Int(n))
		case p.otherwise == "NULL":
			values = append(values, value.Null)
		case p.otherwise == "max":
			values = append(values, value.Int(math.MaxInt32))
		default:
			values = append(values, value.String(strings.Trim(p.otherwise, "'")))
		}
	}
	return values
}

// help spells the parameters for the manual.
func (s *signature) help() string {
	var names []string
	for _, p := range s.params {
		if !slices.Contains([]string{"", "''", "NULL", "max"}, p.otherwise) {
			p.name += " = " + p.otherwise
		}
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
