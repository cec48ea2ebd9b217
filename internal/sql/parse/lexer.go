package parse

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind uint8

const (
	tokenEnd  tokenKind = iota
	tokenWord           // a keyword, or a name with no quotes
	tokenName           // a name that cannot be a keyword, usually because it has quotes
	tokenNumber
	tokenBlob // x'ff', or MariaDB's 0xff
	tokenString
	tokenParameter
	tokenSymbol
	tokenBad // text that is not SQL, such as a string that is never closed
)

type token struct {
	kind       tokenKind
	start, end int
	// key is a word in lower case, or a symbol. It is empty for other tokens.
	key string
}

// lexer cuts text into tokens. It never fails, since the shell also uses it on text that is still being typed.
type lexer struct {
	*grammar
	text     string
	previous token
}

func (l *lexer) next() token {
	start := l.skipBlanks(l.previous.end)
	rest := l.text[start:]
	kind, length := tokenEnd, 0
	switch {
	case rest == "":
	case l.isMariaDB:
		kind, length = l.scanMariaDB(rest, start == l.previous.end)
	default:
		kind, length = l.scanNative(rest, start == l.previous.end)
	}
	l.previous = token{kind: kind, start: start, end: start + length}
	if kind == tokenWord || kind == tokenSymbol || kind == tokenParameter {
		l.previous.key = lower(rest[:length])
	}
	return l.previous
}

// lower changes only ASCII letters, so that no other letter can spell a keyword.
func lower(word string) string {
	return strings.Map(func(r rune) rune {
		if r < utf8.RuneSelf {
			return unicode.ToLower(r)
		}
		return r
	}, word)
}

// skipBlanks passes over spaces and comments. It stops at a comment that MariaDB's grammar refuses.
func (l *lexer) skipBlanks(i int) int {
	for i < len(l.text) {
		rest := l.text[i:]
		isDashes := strings.HasPrefix(rest, "--") && (!l.isMariaDB || len(rest) == 2 || rest[2] <= ' ')
		switch {
		case strings.IndexByte(" \t\n\r\f\v", rest[0]) >= 0:
			i++
		case !l.isMariaDB && strings.HasPrefix(rest, byteOrderMark):
			i += len(byteOrderMark)
		case isDashes || l.isMariaDB && rest[0] == '#':
			line, _, _ := strings.Cut(rest, "\n")
			i += len(line)
		case strings.HasPrefix(rest, "/*"):
			comment, _, closed := strings.Cut(rest[2:], "*/")
			if l.isMariaDB && (!closed || isExecutableComment(rest)) {
				return i
			}
			i = min(i+len(comment)+len("/**/"), len(l.text))
		default:
			return i
		}
	}
	return i
}

const byteOrderMark = "\ufeff"

func isExecutableComment(text string) bool {
	return strings.HasPrefix(text, "/*!") || strings.HasPrefix(text, "/*M!")
}

var (
	nativeNumber    = regexp.MustCompile(`^(0[xX][[:xdigit:]]+(_[[:xdigit:]]+)*|(\d+(_\d+)*(\.(\d+(_\d+)*)?)?|\.\d+(_\d+)*)([eE][-+]?\d+(_\d+)*)?)`)
	nativeBlob      = regexp.MustCompile(`^[xX]'([[:xdigit:]]{2})*'`)
	nativeParameter = regexp.MustCompile(`^(\?\d*|[$@#:][\w$[:^ascii:]]+)`)
	mariaDBNumber   = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?`)

	// wordsBeforeNames are the unreserved keywords that a name may follow. After one of them, [ opens a name and not a subscript.
	wordsBeforeNames = set("by like glob regexp match with recursive offset end over window")
)

// scanNative measures the token at the start of some text. adjacent is set if nothing stands between it and the token before.
func (l *lexer) scanNative(rest string, adjacent bool) (tokenKind, int) {
	switch c := rest[0]; {
	case c == '\'':
		return l.scanQuoted(rest, tokenString)
	case c == '"' || c == '`':
		return l.scanQuoted(rest, tokenName)
	case c == '[' && !l.takesBrackets(adjacent):
		if end := strings.IndexByte(rest, ']'); end > 0 {
			return tokenName, end + 1
		}
		return tokenBad, len(rest)
	case startsNumber(rest):
		length := len(nativeNumber.FindString(rest))
		if extra := l.wordLength(rest[length:]); extra > 0 {
			return tokenBad, length + extra
		}
		return tokenNumber, length
	case strings.HasPrefix(rest, "x'") || strings.HasPrefix(rest, "X'"):
		if blob := nativeBlob.FindString(rest); blob != "" {
			return tokenBlob, len(blob)
		}
		_, length := l.scanQuoted(rest[1:], tokenBad)
		return tokenBad, 1 + length
	case strings.IndexByte("?$@#:", c) >= 0:
		if parameter := nativeParameter.FindString(rest); parameter != "" {
			return tokenParameter, len(parameter)
		}
	case l.wordLength(rest) > 0:
		return tokenWord, l.wordLength(rest)
	}
	return l.scanSymbol(rest)
}

// takesBrackets reports whether a [ opens a subscript or a list of elements. Otherwise it quotes a name, as in SQLite.
func (l *lexer) takesBrackets(adjacent bool) bool {
	before := l.previous
	isName := before.kind == tokenName || before.kind == tokenWord && !l.reserved[before.key] && !wordsBeforeNames[before.key]
	return before.key == "array" || before.key == "map" || adjacent && (isName || before.key == ")" || before.key == "]")
}

func (l *lexer) scanMariaDB(rest string, adjacent bool) (tokenKind, int) {
	word, number := l.wordLength(rest), 0
	if startsNumber(rest) {
		number = len(mariaDBNumber.FindString(rest))
	}
	followsName := adjacent && (l.previous.kind == tokenName || l.previous.kind == tokenWord && !l.reserved[l.previous.key])
	switch {
	case rest[0] == '`':
		return l.scanQuoted(rest, tokenName)
	case rest[0] == '\'' || rest[0] == '"':
		return l.scanQuoted(rest, tokenString)
	case strings.HasPrefix(rest, "/*"):
		return tokenBad, len(rest)
	case word > 0 && l.previous.key == ".":
		return tokenName, word
	case word > 2 && strings.HasPrefix(rest, "0x") && strings.Trim(rest[2:word], "0123456789abcdefABCDEF") == "":
		return tokenBlob, word
	case number > 0 && !followsName && (number >= word || !isDigits(rest[:number])): // a name may begin with digits, as 2mass does
		return tokenNumber, number
	case word > 0:
		return tokenWord, word
	}
	return l.scanSymbol(rest)
}

func (l *lexer) scanSymbol(rest string) (tokenKind, int) {
	for _, symbol := range l.symbols {
		if strings.HasPrefix(rest, symbol) {
			return tokenSymbol, len(symbol)
		}
	}
	_, length := utf8.DecodeRuneInString(rest)
	return tokenBad, length
}

func (l *lexer) scanQuoted(rest string, kind tokenKind) (tokenKind, int) {
	for i := 1; i < len(rest); i++ {
		switch isQuote := rest[i] == rest[0]; {
		case rest[i] == '\\' && l.isMariaDB && kind == tokenString, isQuote && i+1 < len(rest) && rest[i+1] == rest[0]:
			i++
		case isQuote:
			return kind, i + 1
		}
	}
	return tokenBad, len(rest)
}

// wordLength measures the word at the start of some text. SQLite takes any character beyond ASCII for a letter.
func (g *grammar) wordLength(text string) int {
	for i, r := range text {
		isLetter := unicode.IsLetter(r) || r >= utf8.RuneSelf && !g.isMariaDB
		if !isLetter && !unicode.IsDigit(r) && r != '_' && r != '$' {
			return i
		}
	}
	return len(text)
}

func startsNumber(text string) bool {
	text = strings.TrimPrefix(text, ".")
	return text != "" && isDigits(text[:1])
}

func isDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }
