package parse

import (
	"strings"

	"github.com/skysieve/skysieve/internal/sql/tree"
)

// level is how tightly an operator binds. Each grammar uses some of the levels.
type level uint8

const (
	levelOr level = iota + 1
	levelXor
	levelAnd
	levelNot
	levelEqual
	levelLess
	levelBetween
	levelLike
	levelBitOr
	levelBitAnd
	levelShift
	levelAdd
	levelMultiply
	levelConcat
	levelBitXor
	levelNativeCollate
	levelSign
	levelMariaDBCollate
)

// grammar holds the differences between native SQL and MariaDB's that fit in tables.
type grammar struct {
	isMariaDB bool
	// symbols lists each symbol before any that is a prefix of it. The operator >> is two of them, since it may also close two types.
	symbols []string
	// reserved words cannot be a name or an alias, unless they have quotes.
	reserved map[string]bool
	// bareCalls are the functions that need no brackets.
	bareCalls map[string]bool
	// levels has the operators that follow an operand, and prefixes has the names of those that come before one.
	levels   map[string]level
	prefixes map[string]string
	// synonyms gives the tree's name for an operator that has several.
	synonyms map[string]string
	// maxNesting bounds the parser's recursion, and maxHeight bounds the tree of an expression. A chain of AND or OR is one level.
	maxNesting, maxHeight int
}

var native = &grammar{
	symbols: strings.Fields("( ) , . ; ->> -> || <= >= <> != == << := = < > + - * / % & | ~ [ ] { } :"),
	reserved: set(`add all alter and as autoincrement between case check collate commit constraint create default deferrable delete distinct
		drop else escape except exists foreign from group having in index insert intersect into is isnull join limit not nothing notnull null
		on or order primary references returning select set table then to transaction union unique update using values when where`),
	bareCalls: set("current_timestamp current_date current_time"),
	levels: levelsOf(map[level]string{
		levelOr: "or", levelAnd: "and", levelEqual: "= == <> != is isnull notnull between in like similar_to glob regexp match", levelLess: "< <= > >=",
		levelBitOr: "& | << >>", levelAdd: "+ -", levelMultiply: "* / %", levelConcat: "|| -> ->>", levelNativeCollate: "collate",
	}),
	prefixes: map[string]string{"-": tree.OpNegate, "+": tree.OpPlus, "~": tree.OpBitNot},
	synonyms: map[string]string{"!=": "<>", "==": "="},
	// These are above SQLite's own limits.
	maxNesting: 10_000, maxHeight: 1500,
}

var mariaDB = &grammar{
	isMariaDB: true,
	symbols:   strings.Fields("( ) , . ; <=> ->> <= >= <> != << && || := -> = < > + - * / % ^ & | ~ ! @ ?"),
	// MariaDB reserves more, among them the column name dec.
	reserved: set(`against all and as asc between binary by case collate cross desc distinct div else except exists false fetch for
		from group having in inner intersect interval into is join left like limit lock mod natural not null offset on or order outer
		over procedure regexp right rlike select separator sounds straight_join then true union using when where window with xor`),
	bareCalls: set("current_timestamp current_date current_time localtime localtimestamp utc_timestamp utc_date utc_time"),
	levels: levelsOf(map[level]string{
		levelOr: "or ||", levelXor: "xor", levelAnd: "and &&", levelEqual: "= <=> <> != is < <= > >=", levelBetween: "between",
		levelLike: "in like regexp rlike", levelBitOr: "|", levelBitAnd: "&", levelShift: "<< >>", levelAdd: "+ -",
		levelMultiply: "* / % div mod", levelBitXor: "^", levelMariaDBCollate: "collate",
	}),
	prefixes:   map[string]string{"-": tree.OpNegate, "~": tree.OpBitNot, "!": tree.OpNot, "binary": "binary"},
	synonyms:   map[string]string{"||": tree.OpOr, "&&": tree.OpAnd, "!=": "<>", "rlike": tree.OpRegexp, "mod": "%"},
	maxNesting: 200, maxHeight: 200,
}

func levelsOf(operators map[level]string) map[string]level {
	levels := map[string]level{}
	for l, words := range operators {
		for word := range strings.FieldsSeq(words) {
			levels[word] = l
		}
	}
	return levels
}

func set(words string) map[string]bool {
	s := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		s[word] = true
	}
	return s
}
