package statefulplan

import (
	"slices"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/sql/dataflow"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// maxPatternLength limits the variables of a pattern once its quantifiers are written out, as A{3} is as A A A.
const maxPatternLength = 1000

var skips = map[tree.Skip]dataflow.Skip{
	tree.PastLastRow: dataflow.PastLastRow, tree.ToNextRow: dataflow.ToNextRow, tree.ToFirst: dataflow.ToFirst, tree.ToLast: dataflow.ToLast,
}

// readPattern gives the operator its variables, its pattern, and what to do after a match.
func (m *matching) readPattern() {
	for _, variable := range m.clause.Variables {
		m.spec.Variables = append(m.spec.Variables, dataflow.Variable{Name: variable.Name})
	}
	if mayBeEmpty(m.clause.Pattern) {
		panic(m.clause.Pattern.Errorf("this pattern would match where there are no rows at all").
			WithHint("Make at least one variable required, as with + in place of *."))
	}
	m.spec.Pattern, _ = m.pattern(m.clause.Pattern)
	m.spec.AllRows = m.clause.AllRows

	m.spec.Skip = skips[m.clause.Skip]
	if m.clause.Skip == "" && m.Meaning.Dialect == catalog.Flink {
		m.spec.Skip = dataflow.ToNextRow
	}
	if name := m.clause.SkipTo; name.Text != "" {
		m.spec.SkipTo = m.variableNamed(name)
		first := m.clause.Pattern.Parts[0]
		if m.spec.Skip == dataflow.ToFirst && name.Is(first.Variable.Text) {
			panic(name.Errorf("the first %s is where the match began, so the same match would be found for ever", name.Text).
				WithHint("Write AFTER MATCH SKIP TO NEXT ROW."))
		}
	}
}

// variableNamed returns the index of a variable, which the binder has found in the pattern.
func (m *matching) variableNamed(name tree.Ident) int {
	return slices.IndexFunc(m.clause.Variables, func(variable *tree.Relation) bool { return name.Is(variable.Name) })
}

// pattern compiles a pattern, and returns its length with its quantifiers written out.
func (m *matching) pattern(p *tree.Pattern) (compiled *dataflow.Pattern, length int) {
	compiled = &dataflow.Pattern{Either: p.Either, Least: p.Least, Most: p.Most, Reluctant: p.Reluctant}
	for _, part := range p.Parts {
		inner, innerLength := m.pattern(part)
		compiled.Parts = append(compiled.Parts, inner)
		length += innerLength
	}
	if p.Parts == nil {
		compiled.Variable, length = m.variableNamed(p.Variable), 1
		// Flink never gives a row back from a greedy quantifier, and ends a match as soon as it can do without an optional row.
		if m.Meaning.Dialect == catalog.Flink && p.Least != p.Most && !p.Reluctant {
			compiled.Reluctant, compiled.Possessive = p.Most == 1, p.Most != 1
		}
	}
	copies := p.Most
	if p.Most < 0 {
		copies = p.Least + 1
	}
	if copies > maxPatternLength || length*copies > maxPatternLength {
		panic(p.Errorf("with its repeats written out, this pattern is over the limit of %d variables", maxPatternLength).
			WithHint("Use + or *, and test count() in DEFINE."))
	}
	return compiled, length * copies
}

// mayBeEmpty reports whether a pattern matches a sequence of no rows.
func mayBeEmpty(p *tree.Pattern) bool {
	isRequired := func(part *tree.Pattern) bool { return !mayBeEmpty(part) }
	switch {
	case p.Least == 0:
		return true
	case p.Either:
		return slices.ContainsFunc(p.Parts, mayBeEmpty)
	}
	return p.Parts != nil && !slices.ContainsFunc(p.Parts, isRequired)
}

// mayGoOn reports whether a match of a pattern is known only once a later row has failed to extend it.
func mayGoOn(p *dataflow.Pattern) bool {
	switch {
	case p.Least != p.Most && !p.Reluctant:
		return true
	case p.Either:
		return slices.ContainsFunc(p.Parts, mayGoOn)
	}
	return p.Parts != nil && mayGoOn(p.Parts[len(p.Parts)-1])
}
