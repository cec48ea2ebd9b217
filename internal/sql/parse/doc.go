// Package parse turns the text of SQL into statements, and their queries into the parsed trees of package tree.
//
// [Script] reads statements: declarations of streams, queries with their options, and so on. [Select] reads one query.
//
// One parser reads two grammars. The native one is SQLite's SELECT, with the forms that Flink, ksqlDB, DeltaStream and Kinesis add.
// Those forms reserve no words, so each is recognised by the tokens that follow its first word. The other grammar is MariaDB's, which
// reads the same text differently: "a" is a string, || is OR, 1--1 is 2, and ! binds more tightly than NOT.
//
// Nothing here looks up a name, or decides whether a query makes sense. Package bind and the planners do that.
package parse
