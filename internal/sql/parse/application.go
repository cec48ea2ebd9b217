package parse

import (
	"slices"
	"strings"

	"github.com/skysieve/skysieve/internal/sql/diag"
)

func (p *parser) application(s *Statement) {
	s.setName(p.statementName())
	start := p.offset()
	for !p.done() && !p.is("end", "application") {
		p.next()
	}
	end := p.offset()
	if !p.accept("end", "application") {
		panic(p.source.At(0, "the application has no END APPLICATION"))
	}
	var body []*Statement
	inner := p.source.Slice(start, end)
	for span := range statementSpans(inner.SQL) {
		body = append(body, parseStatement(inner.Slice(span.start, span.end)))
	}
	s.setBody(body)
}

// setBody makes a statement an application. Its statements run as one job, so they share one start and one parallelism.
func (s *Statement) setBody(body []*Statement) {
	s.Verb, s.Replace, s.Body = Application, true, body
	isFilled := map[string]bool{}
	for _, inner := range body {
		if inner.Verb == Insert {
			isFilled[strings.ToLower(inner.Name)] = true
		}
	}
	for _, inner := range body {
		if inner.Pumped && !isFilled[strings.ToLower(inner.Name)] {
			panic(inner.lacksTopic())
		}
		if start := inner.Options.Start; start != "" {
			if s.Options.Start != "" && s.Options.Start != start {
				panic(inner.Errorf("an application reads all its streams from one start, and that is %s already", s.Options.Start))
			}
			s.Options.Start = start
		}
		s.Options.Parallelism = max(s.Options.Parallelism, inner.Options.Parallelism)
	}
}

func (s *Statement) lacksTopic() *diag.Diagnostic {
	return s.Source.At(len(s.Source.SQL), "expected WITH (kafka_topic='...', value_format='JSON')").
		WithHint("A stream with columns reads a topic, unless a CREATE PUMP that fills it comes next. " +
			"For one that takes results, write CREATE STREAM name AS SELECT.")
}

// kinesisApplication gathers the in-application streams and the pumps at the start of some statements. Kinesis runs those as one
// application, but has no statement that opens it. It is named after its first pump.
func kinesisApplication(script diag.Source, statements []*Statement, spans []statementSpan) *Statement {
	count := slices.IndexFunc(statements, func(s *Statement) bool { return !s.Pumped && !s.Pump.IsTyped() })
	if count < 0 {
		count = len(statements)
	}
	app := &Statement{Source: script.Slice(spans[0].start, spans[count-1].end)}
	app.setBody(statements[:count])
	first := slices.IndexFunc(app.Body, func(s *Statement) bool { return s.Pump.IsTyped() })
	pump := app.Body[first].Pump
	app.Name, app.NameOffset = pump.Text, spans[first].start-spans[0].start+pump.From
	return app
}

// awaitedPumps returns by how much a statement changes the number of in-application streams that have no pump yet.
// Only the form that Kinesis's manual uses is counted. Any other CREATE STREAM with no WITH is more likely a mistake.
func awaitedPumps(statement string) int {
	var keys []string
	for l := (lexer{grammar: native, text: statement}); keys == nil || l.previous.kind != tokenEnd; {
		keys = append(keys, l.next().key)
	}
	switch text := strings.Join(keys, " "); {
	case strings.HasPrefix(text, "create pump ") || strings.HasPrefix(text, "create or replace pump "):
		return -1
	case strings.HasPrefix(text, "create or replace stream ") && !slices.Contains(keys, "with") && !slices.Contains(keys, "as"):
		return 1
	}
	return 0
}
