package charset

import "unicode/utf8"

// Head is the longest start of UTF-8 text that fits limit bytes and splits no character.
func Head(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit]
}
