package stream

import "encoding/json"

// formOf returns a part as it stands between JSON's quotes.
func (m *message) formOf(part string) string {
	if !needsEscape(part) {
		return part
	}
	if form, found := m.escaped[part]; found {
		return form
	}
	return escape(part)
}

func escape(part string) string {
	quoted, _ := json.Marshal(part) // a string always encodes
	return asString(quoted[1 : len(quoted)-1])
}
