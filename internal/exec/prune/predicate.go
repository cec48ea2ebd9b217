package prune

import "github.com/skysieve/skysieve/internal/sql/condition"

// A predicate is a test that is evaluated for one candidate at a time, such as IN or LIKE.
// That is slower than comparing columns of numbers, so its verdicts are kept for other queries that have the same test.

// verdict is what is known of one test for one alert.
type verdict uint8

const (
	untested verdict = iota
	failed
	passed
)

// verdictKey identifies a column of verdicts.
type verdictKey struct {
	test condition.Key
	// viewer is the user, if the test reads a table in which that user has private rows.
	viewer string
}

// filterPredicate keeps the candidates that may pass a predicate.
func (p *Pruner) filterPredicate(test *condition.Node, sel selection) selection {
	if texts := p.textsToEqual(test); len(texts) > 0 {
		return filterEqualText(texts, test.Constant.Text(), sel)
	}
	if test.Bloom != nil {
		sel = p.filterBloom(test, sel)
	}
	known := p.sharedVerdicts(test)
	var passes func(candidate) bool // made only if some verdict is not known
	kept := 0
	for _, c := range sel {
		answer := untested
		if known != nil {
			answer = known[c.alert]
		}
		if answer == untested {
			if passes == nil {
				passes = p.predicate(test)
			}
			guesses := p.guesses
			answer = failed + verdict(bit(passes(c)))
			if known != nil && p.guesses == guesses {
				known[c.alert] = answer
			}
		}
		sel[kept] = c
		kept += bit(answer == passed)
	}
	return sel[:kept]
}

// textsToEqual returns a column's text in each row of its table, if a test asks for those that equal one text. Otherwise it returns nil.
// That text must not be empty, as NULL is here.
func (p *Pruner) textsToEqual(test *condition.Node) []string {
	if test.Op != condition.OpIn || test.Negated || test.Constant.Text() == "" || test.Args[0].Kind != condition.KindText {
		return nil
	}
	vector := p.cellsOf(test.Args[0])
	if vector == nil {
		return nil
	}
	texts, _ := vector.Texts()
	return texts
}

// filterEqualText keeps the rows that have a text. It is several times as fast as a predicate, and light curves are long.
func filterEqualText(texts []string, want string, rows selection) selection {
	kept := 0
	for _, c := range rows {
		rows[kept] = c
		kept += bit(texts[c.row] == want)
	}
	return rows[:kept]
}

// sharedVerdicts returns a test's verdict so far for each alert, or nil if the test is not shared between queries.
func (p *Pruner) sharedVerdicts(test *condition.Node) []verdict {
	if !test.HasKey() {
		return nil
	}
	key := verdictKey{test: test.Key}
	if test.Op == condition.OpHasRows {
		key.viewer = p.batch.Tables[test.Column.Table].Viewer(p.user)
	}
	known, _ := p.verdicts.get(key, len(p.allAlerts), func(column []verdict) bool {
		clear(column)
		return true
	})
	return known
}

// filterBloom removes the candidates whose values are certainly not in the list of an IN test.
func (p *Pruner) filterBloom(test *condition.Node, sel selection) selection {
	subject := test.Args[0]
	hashes, _ := p.hashes.get(subject.Key, len(p.allAlerts), func(column []uint32) bool {
		read := p.reader(subject)
		for i, c := range p.allAlerts {
			v, ok := read(c)
			if !ok {
				return false
			}
			column[i] = condition.Hash(v)
		}
		return true
	})
	if hashes == nil {
		return sel
	}
	bloom := test.Bloom
	kept := 0
	for _, c := range sel {
		sel[kept] = c
		kept += bit(bloom.MayContain(hashes[c.alert]))
	}
	return sel[:kept]
}

// predicate returns a function that reports whether a candidate may pass a test.
func (p *Pruner) predicate(test *condition.Node) func(candidate) bool {
	if test.Op == condition.OpHasRows {
		table := p.batch.Tables[test.Column.Table]
		return func(c candidate) bool {
			start, end := table.Rows(int(c.alert), p.user)
			return start < end
		}
	}
	read := p.reader(test.Args[0])
	return func(c candidate) bool {
		v, ok := read(c)
		if !ok {
			p.guesses++
			return true // SQLite must decide
		}
		return test.Accepts(v)
	}
}
