package stream

import (
	"encoding/json"
	"iter"
)

// Prepared holds the JSON form of parts that many requests have. Without it, each request
// makes and holds its own copy of every part that has a line feed, a quote or more than ASCII.
// It never changes, and is safe for concurrent use.
type Prepared struct{ forms map[string]string }

// Prepare returns the Prepared for some parts of a [Text].
func Prepare(parts iter.Seq[string]) *Prepared {
	p := &Prepared{forms: map[string]string{}}
	for part := range parts {
		if !needsEscape(part) {
			continue
		}
		p.forms[part] = part
		if form := escape(part); form != part {
			p.forms[part] = form
		}
	}
	return p
}

// formOf returns a part as it stands between JSON's quotes. P may be nil.
func (p *Prepared) formOf(part string) string {
	if !needsEscape(part) {
		return part
	}
	if p != nil {
		if form, found := p.forms[part]; found {
			return form
		}
	}
	return escape(part)
}

func escape(part string) string {
	quoted, _ := json.Marshal(part) // a string always encodes
	return asString(quoted[1 : len(quoted)-1])
}
