package function

import (
	"net/url"
	"strconv"
	"strings"
)

var urlRows = []row{
	{sig: "url_encode(TEXT)", also: "url_encode_param", gives: text, call: fn1(encodeURL), doc: "A text, escaped for the query of a URL."},
	{sig: "url_decode(TEXT)", also: "url_decode_param", gives: text, call: try1(decodeURL), doc: "The inverse of url_encode, or NULL for a broken escape."},
	{
		sig: "parse_url(url TEXT, part TEXT, key TEXT='')", gives: text, call: try3(partOfURL),
		doc: "The 'PROTOCOL', 'AUTHORITY', 'USERINFO', 'HOST', 'PATH', 'FILE', 'QUERY' or 'REF' of a URL, as it is written. A key selects one parameter of the query.",
	},
	urlRow("protocol", "PROTOCOL"), urlRow("host", "HOST"), urlRow("path", "PATH"), urlRow("query", "QUERY"), urlRow("fragment", "REF"),
	{sig: "url_extract_port(url TEXT)", gives: integer, call: try1(portOfURL), doc: "The port of a URL, if it has one."},
	{sig: "url_extract_parameter(url TEXT, key TEXT)", gives: text, call: try2(parameterOfURL), doc: "One parameter of the query of a URL, unescaped."},
}

// javaEscapes turns Go's choice of what to escape into Java's.
var javaEscapes = strings.NewReplacer("%2A", "*", "~", "%7E")

func encodeURL(s string) string { return javaEscapes.Replace(url.QueryEscape(s)) }

func decodeURL(s string) (string, error) {
	decoded, err := url.QueryUnescape(s)
	if err != nil {
		return "", errNull
	}
	return decoded, nil
}

func urlRow(name, part string) row {
	call := try1(func(s string) (string, error) { return unescapedPart(s, part) })
	return row{sig: "url_extract_" + name + "(url TEXT)", gives: text, call: call, doc: "The " + name + " of a URL, unescaped."}
}

func unescapedPart(s, part string) (string, error) {
	found, err := partOfURL(s, part, "")
	if err != nil {
		return "", err
	}
	return url.PathUnescape(found)
}

func partOfURL(s, part, key string) (string, error) {
	u, err := url.Parse(s)
	if err != nil || u.Scheme == "" {
		return "", errNull
	}
	found := ""
	switch strings.ToUpper(part) {
	case "PROTOCOL":
		found = u.Scheme
	case "AUTHORITY":
		found = strings.TrimPrefix(u.User.String()+"@"+u.Host, "@")
	case "USERINFO":
		found = u.User.String()
	case "HOST":
		found = u.Hostname()
	case "PATH":
		return u.EscapedPath(), nil
	case "FILE":
		return strings.TrimSuffix(u.EscapedPath()+"?"+u.RawQuery, "?"), nil
	case "REF":
		found = u.EscapedFragment()
	case "QUERY":
		if key != "" {
			return parameter(u.RawQuery, key)
		}
		found = u.RawQuery
	}
	if found == "" {
		return "", errNull
	}
	return found, nil
}

func parameter(query, key string) (string, error) {
	for pair := range strings.SplitSeq(query, "&") {
		if name, found, _ := strings.Cut(pair, "="); name == key {
			return found, nil
		}
	}
	return "", errNull
}

func parameterOfURL(s, key string) (string, error) {
	query, err := unescapedPart(s, "QUERY")
	if err != nil {
		return "", err
	}
	return parameter(query, key)
}

func portOfURL(s string) (int, error) {
	u, err := url.Parse(s)
	if err != nil || u.Port() == "" {
		return 0, errNull
	}
	return strconv.Atoi(u.Port())
}
