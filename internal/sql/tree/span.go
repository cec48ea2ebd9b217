package tree

import (
	"strings"

	"github.com/skysieve/skysieve/internal/sql/diag"
)

// Span is the part of a user's text that a node stands for. It is zero in a node that a binder or a planner has added.
type Span struct {
	Source   *diag.Source
	From, To int
	// Caret is where a diagnostic points. For an operator that is its symbol, and otherwise it is From.
	Caret int
}

// IsTyped reports whether the span stands for some text.
func (s Span) IsTyped() bool { return s.Source != nil }

// Typed returns the user's text.
func (s Span) Typed() string {
	if !s.IsTyped() {
		return ""
	}
	return s.Source.SQL[s.From:s.To]
}

// Unbracketed returns the user's text for an expression, without any brackets around the whole of it.
func (e *Expr) Unbracketed() string {
	text := e.Typed()
	if text == "" {
		return ""
	}
	// Its own brackets are those that open before its first word, and before those of its first operand.
	start := e.Caret
	if len(e.Args) > 0 && e.Args[0].Source == e.Source && e.Args[0].From >= e.From {
		start = min(start, e.Args[0].From)
	}
	for range strings.Count(text[:max(start-e.From, 0)], "(") {
		if strings.HasPrefix(text, "(") && strings.HasSuffix(text, ")") {
			text = strings.TrimSpace(text[1 : len(text)-1])
		}
	}
	return text
}

// Errorf returns an error or a warning that points at the span.
func (s Span) Errorf(format string, args ...any) *diag.Diagnostic {
	if !s.IsTyped() {
		return diag.Whole("", "").At(0, format, args...)
	}
	return s.Source.At(s.Caret, format, args...)
}

// Ident is a name, without its quotes. The zero value is no name.
type Ident struct {
	Span
	Text string
	// Quote is the character that opened its quotes, or zero.
	Quote byte
}

// Named returns a name that was not typed.
func Named(text string) Ident { return Ident{Text: text} }

// Is reports whether the name is the given one, in any letter case.
func (n Ident) Is(text string) bool { return strings.EqualFold(n.Text, text) }
