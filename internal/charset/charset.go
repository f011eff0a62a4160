// Package charset turns a file's bytes into text and back. Only a byte order
// mark says that a file is not UTF-8; nothing is guessed.
package charset

import (
	"bytes"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

// Charset is the way that one file stores its text.
type Charset struct {
	Name string
	// BOM is what the file starts with. It is not part of the text.
	BOM string
	// Encoding converts what follows the BOM. For UTF-8 it is encoding.Nop,
	// so that foreign bytes pass through an edit unharmed.
	Encoding encoding.Encoding
}

var marked = []Charset{
	{"utf-8-bom", "\xEF\xBB\xBF", encoding.Nop},
	{"utf-16le", "\xFF\xFE", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)},
	{"utf-16be", "\xFE\xFF", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)},
}

// Of is the charset of the file that starts with head.
func Of(head []byte) Charset {
	for _, c := range marked {
		if bytes.HasPrefix(head, []byte(c.BOM)) {
			return c
		}
	}
	return Charset{Name: "utf-8", Encoding: encoding.Nop}
}

// Decode returns the text of a whole file.
func (c Charset) Decode(file []byte) (string, error) {
	body := bytes.TrimPrefix(file, []byte(c.BOM))
	if c.Encoding == encoding.Nop {
		return string(body), nil
	}
	text, err := c.Encoding.NewDecoder().Bytes(body)
	return string(text), err
}

// Encode returns the whole file that holds text.
func (c Charset) Encode(text string) ([]byte, error) {
	body, err := c.Encoding.NewEncoder().String(text)
	return []byte(c.BOM + body), err
}
