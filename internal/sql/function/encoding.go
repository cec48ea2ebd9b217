package function

import (
	"crypto"
	_ "crypto/md5" // These four register their hashes with package crypto.
	_ "crypto/sha1"
	_ "crypto/sha256"
	_ "crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/skysieve/skysieve/internal/data/value"
)

var encodingRows = []row{
	hashRow("md5", crypto.MD5), hashRow("sha1", crypto.SHA1), hashRow("sha224", crypto.SHA224),
	hashRow("sha256", crypto.SHA256), hashRow("sha384", crypto.SHA384), hashRow("sha512", crypto.SHA512),
	{sig: "sha2(text STRING, bits INT)", gives: text, call: try2(sha2), doc: "The SHA-2 hash of 224, 256, 384 or 512 bits."},
	{sig: "to_base64(text STRING)", gives: text, call: fn1(toBase64), doc: "A text or bytes in base64."},
	{sig: "from_base64(TEXT)", gives: text, call: try1(fromBase64), doc: "The text that base64 spells."},
	{
		sig: "to_bytes(TEXT, ENCODING)", also: "encode", gives: binary, call: try2(toBytes),
		doc: "The bytes of a text in 'utf8', 'ascii', 'iso-8859-1', 'utf-16', 'utf-16be' or 'utf-16le', or those that it spells in 'hex' or 'base64'.",
	},
	{sig: "from_bytes(bytes STRING, ENCODING)", also: "decode", gives: text, call: try2(fromBytes), doc: "The inverse of to_bytes."},
	{sig: "encode(TEXT, from ENCODING, to ENCODING)", as: "recode", gives: text, call: try3(recode), doc: "Respells a text, as from 'hex' to 'base64'."},
	{
		sig: "int_from_bytes(bytes STRING, order TEXT='BIG_ENDIAN')", gives: integer, doc: "The integer that 4 bytes hold. The order may be 'LITTLE_ENDIAN'.",
		call: unpacking(4, func(bits uint64) value.Value { return value.Int(int64(int32(bits))) }),
	},
	{
		sig: "bigint_from_bytes(bytes STRING, order TEXT='BIG_ENDIAN')", gives: integer, doc: "The integer that 8 bytes hold.",
		call: unpacking(8, func(bits uint64) value.Value { return value.Int(int64(bits)) }),
	},
	{
		sig: "double_from_bytes(bytes STRING, order TEXT='BIG_ENDIAN')", gives: double, doc: "The real number that 8 bytes hold.",
		call: unpacking(8, func(bits uint64) value.Value { return value.Real(math.Float64frombits(bits)) }),
	},
}

func hashRow(name string, kind crypto.Hash) row {
	call := fn1(func(s string) string { return digest(kind, s) })
	return row{sig: name + "(text STRING)", gives: text, call: call, doc: fmt.Sprintf("The %s hash, in hexadecimal.", kind)}
}

func digest(kind crypto.Hash, s string) string {
	h := kind.New()
	h.Write([]byte(s))
	return hex.EncodeToString(h.Sum(nil))
}

func sha2(s string, bits int) (string, error) {
	for _, kind := range []crypto.Hash{crypto.SHA224, crypto.SHA256, crypto.SHA384, crypto.SHA512} {
		if kind.Size()*8 == bits {
			return digest(kind, s), nil
		}
	}
	return "", errors.New("the length is 224, 256, 384 or 512")
}

func toBase64(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }

func fromBase64(s string) (string, error) {
	decoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(s, "=\r\n"))
	return string(decoded), err
}

// fromHex also takes the forms 0xA and X'0A'.
func fromHex(s string) (string, error) {
	if digits, ok := strings.CutPrefix(s, "0x"); ok {
		s = strings.Repeat("0", len(digits)%2) + digits
	} else if digits, ok := strings.CutPrefix(strings.ToLower(s), "x'"); ok {
		s = strings.TrimSuffix(digits, "'")
	}
	decoded, err := hex.DecodeString(s)
	return string(decoded), err
}

// codec turns a text into bytes, and back.
type codec struct{ toBytes, toText func(string) (string, error) }

var codecs = map[string]codec{
	"hex":      {fromHex, func(s string) (string, error) { return fmt.Sprintf("%X", s), nil }},
	"base64":   {fromBase64, func(s string) (string, error) { return toBase64(s), nil }},
	"ascii":    {asciiOnly('?'), func(s string) (string, error) { return asciiOnly(utf8.RuneError)(bytesAsRunes(s)) }},
	"utf8":     charset(unicode.UTF8),
	"iso88591": charset(charmap.ISO8859_1),
	"utf16":    charset(unicode.UTF16(unicode.BigEndian, unicode.UseBOM)),
	"utf16be":  charset(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)),
	"utf16le":  charset(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)),
}

func charset(e encoding.Encoding) codec {
	return codec{
		func(s string) (string, error) { return e.NewEncoder().String(s) },
		func(s string) (string, error) { return e.NewDecoder().String(s) },
	}
}

func asciiOnly(replacement rune) func(string) (string, error) {
	return func(s string) (string, error) {
		return strings.Map(func(c rune) rune {
			if c >= utf8.RuneSelf {
				return replacement
			}
			return c
		}, s), nil
	}
}

func findCodec(name string) (codec, error) {
	c, ok := codecs[strings.ReplaceAll(strings.TrimPrefix(strings.ToLower(name), "us-"), "-", "")]
	if !ok {
		return c, fmt.Errorf("%.40q is not an encoding: use utf8, ascii, iso-8859-1, utf-16, hex or base64", name)
	}
	return c, nil
}

func toBytes(s string, c codec) (blob, error) {
	encoded, err := c.toBytes(s)
	return blob(encoded), err
}

func fromBytes(s string, c codec) (string, error) { return c.toText(s) }

func recode(s string, from codec, to string) (string, error) {
	target, err := findCodec(to)
	if err != nil {
		return "", err
	}
	if s, err = from.toBytes(s); err != nil {
		return "", err
	}
	if strings.EqualFold(to, "hex") { // Only here does ksqlDB write small letters.
		return hex.EncodeToString([]byte(s)), nil
	}
	return target.toText(s)
}

func unpacking(size int, interpret func(uint64) value.Value) implementation {
	return try2(func(s, order string) (value.Value, error) {
		bytes := []byte(s)
		isLittle := strings.EqualFold(order, "LITTLE_ENDIAN")
		if len(bytes) != size || !isLittle && !strings.EqualFold(order, "BIG_ENDIAN") {
			return value.Null, fmt.Errorf("it takes %d bytes, and the order BIG_ENDIAN or LITTLE_ENDIAN", size)
		}
		if isLittle {
			slices.Reverse(bytes)
		}
		var bits uint64
		for _, b := range bytes {
			bits = bits<<8 | uint64(b)
		}
		return interpret(bits), nil
	})
}

// bytesAsRunes returns a text with one character for each byte.
func bytesAsRunes(s string) string {
	wide, _ := charmap.ISO8859_1.NewDecoder().String(s) // Every byte is a character there.
	return wide
}

func runesAsBytes(s string) value.Value {
	narrow, _ := charmap.ISO8859_1.NewEncoder().String(s)
	return value.Blob(narrow)
}

// onBytes makes a function of texts work on bytes, by showing it a character for each.
func onBytes(call implementation) implementation {
	return func(args []value.Value) (value.Value, error) {
		args = slices.Clone(args)
		for i, v := range args {
			if v.Kind() >= value.KindText {
				args[i] = value.String(bytesAsRunes(v.Text()))
			}
		}
		result, err := call(args)
		if result.IsNull() {
			return result, err
		}
		return runesAsBytes(result.Text()), err
	}
}

func splitBytes(s, separator string) (parts array) {
	for _, part := range splitKeepingEmpty(bytesAsRunes(s), bytesAsRunes(separator)) {
		parts = append(parts, newElement(runesAsBytes(part), value.Bytes))
	}
	return parts
}
