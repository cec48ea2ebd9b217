package plan

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sqlc-dev/meyer/token"

	"github.com/skysieve/skysieve/internal/diag"
)

// MaxScriptBytes bounds a script.
const MaxScriptBytes = 4 << 20

// Verb says what a statement does.
type Verb int

// The verbs.
const (
	Declare      Verb = iota + 1 // CREATE STREAM name (columns) WITH (options)
	CreateFilter                 // CREATE STREAM name AS SELECT ...
	Tail                         // SELECT ...
	Drop                         // DROP STREAM name
	Show                         // SHOW STREAMS
	Describe                     // DESCRIBE name
	Use                          // USE stream
	SetStart                     // SET 'auto.offset.reset' = 'earliest'
)

// Statement is one statement of a script.
type Statement struct {
	Verb   Verb
	Source diag.Source
	// Name is the stream or filter concerned, and NameOffset its place in Source.
	Name       string
	NameOffset int
	// Replace is OR REPLACE. Lenient is IF NOT EXISTS or IF EXISTS.
	Replace, Lenient bool

	Declaration *Declaration // of Declare
	Select      diag.Source  // of CreateFilter and Tail, without EMIT CHANGES
	FromStart   bool         // of SetStart
}

// Errorf returns a diagnostic that points at the statement's name.
func (s *Statement) Errorf(format string, args ...any) *diag.Diagnostic {
	return s.Source.At(s.NameOffset, format, args...)
}

// Script splits text at semicolons and reads each statement. Queries are left for [Select].
// An error is a *diag.Diagnostic.
func Script(text string) ([]*Statement, error) {
	text = strings.TrimPrefix(text, "\ufeff")
	if !strings.Contains(text, "\n") {
		text = strings.ReplaceAll(text, "\r", "\n") // or a comment would run to the end
	}
	whole := diag.Whole("", text)
	if len(text) > MaxScriptBytes {
		return nil, whole.At(0, "the script is over the limit of %d MiB", MaxScriptBytes>>20)
	}
	if i := strings.IndexByte(text, 0); i >= 0 {
		return nil, whole.At(i, "the text holds a NUL character: save it as UTF-8")
	}
	var statements []*Statement
	start, end := -1, 0
	for _, t := range lex(text) {
		if word := t.Text(text); t.Kind == token.ID && !strings.ContainsAny(word[:1], "\"`[") {
			// SQLite takes any character beyond ASCII for a letter.
			if i := strings.IndexFunc(word, isLookAlike); i >= 0 {
				r, _ := utf8.DecodeRuneInString(word[i:])
				return nil, whole.At(t.Pos+i, "the character %#U is not SQL", r).
					WithHint("It may have come from a document or a web page. Type a plain space, quote or minus sign in its place.")
			}
		}
		if t.Kind != token.SEMI && t.Kind != token.EOF {
			if end = t.End; start < 0 {
				start = t.Pos
			}
			continue
		}
		if start >= 0 {
			s, d := parseStatement(whole.Slice(start, end))
			if d != nil {
				return nil, d
			}
			statements, start = append(statements, s), -1
		}
	}
	return statements, nil
}

func isLookAlike(r rune) bool {
	return r > unicode.MaxASCII && unicode.In(r, unicode.Space, unicode.Punct, unicode.Symbol, unicode.Cf)
}

// Complete reports whether typed text is empty or ends in a semicolon, outside any string or comment.
func Complete(text string) bool {
	tokens := lex(text)
	return len(tokens) == 1 || tokens[len(tokens)-2].Kind == token.SEMI
}

func parseStatement(source diag.Source) (*Statement, *diag.Diagnostic) {
	s, in := &Statement{Source: source}, newScanner(source)
	switch {
	case in.is("SELECT") || in.is("WITH"):
		s.Verb, s.Select = Tail, in.query()
	case in.accept("CREATE"):
		s.create(in)
	case in.accept("DROP", "STREAM"):
		s.Verb, s.Lenient = Drop, in.accept("IF", "EXISTS")
		s.Name, s.NameOffset = in.name()
	case in.accept("SHOW", "STREAMS") || in.accept("LIST", "STREAMS"):
		s.Verb = Show
	case in.accept("SHOW"):
		in.fail("expected STREAMS, found %.30s", in.text()).hint("DESCRIBE lists a stream's tables and columns.")
	case in.accept("DESCRIBE"):
		s.Verb = Describe
		s.Name, s.NameOffset = in.name()
	case in.accept("USE"):
		s.Verb = Use
		s.Name, s.NameOffset = in.name()
	case in.accept("SET"):
		s.set(in)
	default:
		in.fail("cannot run a statement that begins %.30s: only reading is allowed", in.text()).
			hint("The statements are SELECT, CREATE STREAM, DROP STREAM, SHOW STREAMS, DESCRIBE, USE and SET.").
			suggest(in.text(), []string{"SELECT"})
	}
	if !in.done() {
		in.fail("expected the end of the statement, found %.30s", in.text())
	}
	return s, in.problem
}

func (s *Statement) create(in *scanner) {
	s.Replace = in.accept("OR", "REPLACE")
	kind := strings.ToUpper(in.text())
	if !in.accept("STREAM") && !in.accept("TABLE") && !in.accept("CHANGELOG") {
		in.fail("CREATE %.30s is not supported", in.text()).hint("CREATE STREAM declares a stream over a topic, or stores a filter.")
	}
	s.Lenient = in.accept("IF", "NOT", "EXISTS")
	s.Name, s.NameOffset = in.name()
	switch {
	case in.accept("AS"):
		s.Verb, s.Select = CreateFilter, in.query()
	case in.accept("WITH", "("):
		in.fail("the option %.40s is not supported here", in.text()).
			hint("A stream over a topic lists its columns before WITH. A filter's results are JSON, on a topic named for it.")
	default:
		s.Verb, s.Declaration = Declare, parseDeclaration(in, s.Name, kind, false)
	}
}

func (s *Statement) set(in *scanner) {
	s.Verb = SetStart
	if !in.accept("'auto.offset.reset'", "=") {
		in.fail("the only setting is 'auto.offset.reset' = 'earliest' or 'latest'")
	}
	if s.FromStart = in.accept("'earliest'"); !s.FromStart {
		in.expect("'latest'")
	}
}
