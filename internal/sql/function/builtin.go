package function

// These are the functions that SQLite has built in, and that a query may call. They take arguments of any type.
var (
	sqliteConditional = []row{
		{sig: "coalesce(x, y...)", gives: Common, doc: "The first argument that is not NULL."},
		{sig: "ifnull(x, y)", gives: Common, doc: "x, or y if x is NULL."},
		{sig: "nullif(x, y)", gives: first, doc: "x, or NULL if x equals y. nullif(ssdistnr, -999) hides ZTF's mark for no value."},
		{sig: "iif(test, yes, no?...)", gives: branches, doc: "yes if the test holds, else no."},
		{sig: "if(test, yes, no?...)", gives: branches, doc: "Another name for iif."},
		{sig: "typeof(x)", gives: text, doc: "null, integer, real, text or blob."},
	}

	sqliteArithmetic = []row{
		{sig: "abs(x)", gives: signed, doc: "The size of x, without its sign."},
		{sig: "sign(x)", gives: integer, doc: "-1, 0 or 1."},
		{sig: "ceil(x)", gives: rounded, doc: "The least whole number not below x."},
		{sig: "ceiling(x)", gives: rounded, doc: "Another name for ceil."},
		{sig: "floor(x)", gives: rounded, doc: "The greatest whole number not above x."},
		{sig: "trunc(x)", gives: rounded, doc: "x without its fraction."},
		{sig: "round(x, digits?)", gives: double, doc: "Rounds to a number of decimals, by default none."},
		{sig: "mod(x, y)", gives: double, doc: "The remainder of x / y. Unlike %, it keeps fractions."},
		{sig: "sqrt(x)", gives: double, doc: "Square root."},
		{sig: "pow(x, y)", gives: double, doc: "x to the power y."},
		{sig: "power(x, y)", gives: double, doc: "Another name for pow."},
		{sig: "exp(x)", gives: double, doc: "e to the power x."},
		{sig: "ln(x)", gives: double, doc: "Natural logarithm."},
		{sig: "log(base?, x)", gives: double, doc: "Logarithm to a base. With one argument the base is 10."},
		{sig: "log10(x)", gives: double, doc: "Logarithm to base 10."},
		{sig: "log2(x)", gives: double, doc: "Logarithm to base 2."},
		{sig: "pi()", gives: double, doc: "3.14159..."},
		{sig: "degrees(radians)", gives: double, doc: "Radians to degrees."},
		{sig: "radians(degrees)", gives: double, doc: "Degrees to radians."},
		{sig: "sin(radians)", gives: double, doc: "Sine."},
		{sig: "cos(radians)", gives: double, doc: "Cosine."},
		{sig: "tan(radians)", gives: double, doc: "Tangent."},
		{sig: "asin(x)", gives: double, doc: "Arc sine, in radians."},
		{sig: "acos(x)", gives: double, doc: "Arc cosine, in radians."},
		{sig: "atan(x)", gives: double, doc: "Arc tangent, in radians."},
		{sig: "atan2(y, x)", gives: double, doc: "The angle of the point (x, y), in radians."},
		{sig: "sinh(x)", gives: double, doc: "Hyperbolic sine."},
		{sig: "cosh(x)", gives: double, doc: "Hyperbolic cosine."},
		{sig: "tanh(x)", gives: double, doc: "Hyperbolic tangent."},
		{sig: "asinh(x)", gives: double, doc: "Inverse hyperbolic sine."},
		{sig: "acosh(x)", gives: double, doc: "Inverse hyperbolic cosine."},
		{sig: "atanh(x)", gives: double, doc: "Inverse hyperbolic tangent."},
	}

	sqliteTexts = []row{
		{sig: "length(text)", gives: integer, doc: "The number of characters."},
		{sig: "octet_length(text)", gives: integer, doc: "The number of bytes."},
		{sig: "lower(text)", gives: text, doc: "ASCII letters in lower case."},
		{sig: "upper(text)", gives: text, doc: "ASCII letters in upper case."},
		{sig: "substr(text, start, length?)", gives: text, doc: "Part of a text, counted from 1. The length is optional."},
		{sig: "substring(text, start, length?)", gives: text, doc: "Another name for substr."},
		{sig: "instr(text, part)", gives: integer, doc: "Where part first occurs in text, from 1; 0 if it does not."},
		{sig: "replace(text, old, new)", gives: text, doc: "Replaces each occurrence of old."},
		{sig: "trim(text, characters?)", gives: text, doc: "Removes spaces, or the given characters, from both ends."},
		{sig: "ltrim(text, characters?)", gives: text, doc: "Removes spaces, or the given characters, from the start."},
		{sig: "rtrim(text, characters?)", gives: text, doc: "Removes spaces, or the given characters, from the end."},
		{sig: "concat(x...)", gives: text, doc: "The arguments joined, leaving out NULLs."},
		{sig: "concat_ws(separator, x...)", gives: text, doc: "The arguments joined by a separator, leaving out NULLs."},
		{sig: "format(pattern?, x?...)", gives: text, doc: "Formats as C's printf does."},
		{sig: "printf(pattern?, x?...)", gives: text, doc: "Another name for format."},
		{sig: "quote(x)", gives: text, doc: "x as an SQL literal."},
		{sig: "char(code?...)", gives: text, doc: "The text with these Unicode code points."},
		{sig: "unicode(text)", gives: integer, doc: "The code point of the first character."},
		{sig: "hex(x)", gives: text, doc: "The bytes of x in hexadecimal."},
		{sig: "unhex(text, ignored?)", gives: binary, doc: "The bytes that hexadecimal text spells."},
		{sig: "zeroblob(n)", gives: binary, doc: "n zero bytes."},
		{sig: "like(pattern, text, escape?)", gives: truth, doc: "The LIKE operator: matching with % and _, in any ASCII letter case."},
		{sig: "glob(pattern, text)", gives: truth, doc: "The GLOB operator: matching with * and ?, in which case counts."},
	}

	sqliteTimes = []row{
		{sig: "current_date()", gives: text, doc: "The alert's date. Written without parentheses: CURRENT_DATE."},
		{sig: "current_time()", gives: text, doc: "The alert's time of day. Written without parentheses: CURRENT_TIME."},
		{sig: "current_timestamp()", gives: text, doc: "The alert's date and time, to the second. Written without parentheses: CURRENT_TIMESTAMP."},
		{sig: "date(time?, modifier?...)", gives: text, doc: "A time as YYYY-MM-DD. A number is a Julian date, and 'now' is the alert's time."},
		{sig: "time(time?, modifier?...)", gives: text, doc: "A time as HH:MM:SS."},
		{sig: "datetime(time?, modifier?...)", gives: text, doc: "A time as YYYY-MM-DD HH:MM:SS, so datetime(jd) is readable."},
		{sig: "julianday(time?, modifier?...)", gives: double, doc: "A time as a Julian date."},
		{sig: "unixepoch(time?, modifier?...)", gives: integer, doc: "A time as seconds since 1970."},
		{sig: "strftime(pattern?, time?, modifier?...)", gives: text, doc: "Formats a time, with codes such as %Y and %H."},
		{sig: "timediff(later, earlier)", gives: text, doc: "The span between two times, as text."},
	}

	sqliteDocuments = []row{
		{sig: "json(text)", gives: document, doc: "Checks JSON text, and makes it a nested value in a result."},
		{sig: "json_valid(text, flags?)", gives: truth, doc: "Whether text is JSON."},
		{sig: "json_type(json, path?)", gives: text, doc: "The type of a JSON value. The path is optional."},
		{sig: "json_extract(json?, path?...)", gives: unknown, doc: "The value at a path such as '$.a[0]'. The operators -> and ->> do the same."},
		{sig: "json_array_length(json, path?)", gives: integer, doc: "The length of an array. The path is optional."},
		{sig: "json_array(x?...)", gives: document, doc: "An array of the arguments."},
		{sig: "json_object(name?, x?...)", gives: document, doc: "An object of the names and values."},
		{sig: "json_quote(x)", gives: document, doc: "A number or text as JSON."},
		{sig: "json_insert(json?, path?, x?...)", gives: document, doc: "Adds values where there are none."},
		{sig: "json_replace(json?, path?, x?...)", gives: document, doc: "Replaces values that exist."},
		{sig: "json_set(json?, path?, x?...)", gives: document, doc: "Adds or replaces values."},
		{sig: "json_remove(json?, path?...)", gives: document, doc: "Removes the values at the paths."},
	}

	sqliteAggregates = []row{
		{sig: "count(x?)", gives: integer, kind: Aggregate, doc: "How many values are not NULL; count(*) counts rows."},
		{sig: "sum(x)", gives: rounded, kind: Aggregate, doc: "The sum, or NULL if there are no values."},
		{sig: "total(x)", gives: double, kind: Aggregate, doc: "The sum, or 0.0 if there are no values."},
		{sig: "avg(x)", gives: double, kind: Aggregate, doc: "The mean of the values that are not NULL."},
		{sig: "min(x...)", gives: Common, kind: Aggregate, doc: "The least value. With several arguments, it is the least of them, or NULL if one is NULL."},
		{sig: "max(x...)", gives: Common, kind: Aggregate, doc: "The greatest value. With several arguments, it is the greatest of them, or NULL if one is NULL."},
		{sig: "group_concat(x, separator?)", gives: text, kind: Aggregate, doc: "The values joined, by commas unless a separator is given."},
		{sig: "string_agg(x, separator)", gives: text, kind: Aggregate, doc: "Another name for group_concat."},
		{sig: "json_group_array(x)", gives: document, kind: Aggregate, doc: "An array of the values."},
		{sig: "json_group_object(name, x)", gives: document, kind: Aggregate, doc: "An object of the names and values."},
	}

	sqliteWindows = []row{
		{sig: "row_number()", gives: integer, kind: Window, doc: "Window function: the row's place, from 1."},
		{sig: "rank()", gives: integer, kind: Window, doc: "Window function: the rank, with gaps after ties."},
		{sig: "dense_rank()", gives: integer, kind: Window, doc: "Window function: the rank, with no gaps after ties."},
		{sig: "percent_rank()", gives: double, kind: Window, doc: "Window function: the rank, from 0 to 1."},
		{sig: "cume_dist()", gives: double, kind: Window, doc: "Window function: the fraction of rows up to and equal to this one."},
		{sig: "ntile(n)", gives: integer, kind: Window, doc: "Window function: which of n equal groups the row is in."},
		{sig: "lag(x, rows?, default?)", gives: first, kind: Window, doc: "Window function: x in an earlier row."},
		{sig: "lead(x, rows?, default?)", gives: first, kind: Window, doc: "Window function: x in a later row."},
		{sig: "first_value(x)", gives: first, kind: Positional, doc: "Window function: x in the frame's first row."},
		{sig: "last_value(x)", gives: first, kind: Positional, doc: "Window function: x in the frame's last row."},
		{sig: "nth_value(x, n)", gives: first, kind: Window, doc: "Window function: x in the frame's nth row."},
	}
)
