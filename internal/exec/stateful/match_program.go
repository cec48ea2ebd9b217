package stateful

import "github.com/skysieve/skysieve/internal/sql/dataflow"

// program is a row pattern, compiled as a regular expression is for Thompson's algorithm. It begins at index 0.
// Stored state holds indexes into it, so the way in which a pattern is compiled must not change.
type program []instruction

type instruction struct {
	action   action
	variable int
	// preferred and other are the indexes at which a fork goes on. A jump goes on at preferred.
	preferred, other int
}

type action uint8

const (
	// takeRow takes the next row for the variable, if it meets the variable's condition.
	takeRow action = iota
	// refuseRow lets the next row be taken only if it does not meet the variable's condition.
	refuseRow
	fork
	jump
	acceptMatch
)

func compilePattern(pattern *dataflow.Pattern) program {
	var p program
	p.addRepeats(pattern)
	p.add(instruction{action: acceptMatch})
	return p
}

// add appends an instruction, and returns its index.
func (p *program) add(in instruction) int {
	*p = append(*p, in)
	return len(*p) - 1
}

// addRepeats appends a pattern as often as its quantifier says.
func (p *program) addRepeats(pattern *dataflow.Pattern) {
	for range pattern.Least {
		p.addOnce(pattern)
	}
	var forks []int
	if pattern.Most < 0 {
		forks = append(forks, p.add(instruction{action: fork}))
		p.addOnce(pattern)
		p.add(instruction{action: jump, preferred: forks[0]})
	}
	for range pattern.Most - pattern.Least {
		forks = append(forks, p.add(instruction{action: fork}))
		p.addOnce(pattern)
	}
	for _, i := range forks {
		repeat, leave := i+1, len(*p)
		(*p)[i].preferred, (*p)[i].other = repeat, leave
		if pattern.Reluctant {
			(*p)[i].preferred, (*p)[i].other = leave, repeat
		}
	}
	if pattern.Possessive {
		p.add(instruction{action: refuseRow, variable: pattern.Variable})
	}
}

// addOnce appends a pattern without its quantifier.
func (p *program) addOnce(pattern *dataflow.Pattern) {
	if pattern.Parts == nil {
		p.add(instruction{action: takeRow, variable: pattern.Variable})
		return
	}
	var jumps []int
	for i, part := range pattern.Parts {
		if !pattern.Either || i == len(pattern.Parts)-1 {
			p.addRepeats(part)
			continue
		}
		choice := p.add(instruction{action: fork, preferred: len(*p) + 1})
		p.addRepeats(part)
		jumps = append(jumps, p.add(instruction{action: jump}))
		(*p)[choice].other = len(*p)
	}
	for _, i := range jumps {
		(*p)[i].preferred = len(*p)
	}
}
