package scenario

import (
	"encoding/json"
	"fmt"
	"strings"
)

// A binding ties a key to its field in the settings.
type binding struct {
	// set parses one value into the field. It is not called for "".
	set func(text string) error
	// canonical returns the same for two spellings of one value, such as 1k and
	// 1024, or 60s and 1m. It returns a value that does not parse as it is.
	canonical func(text string) string
}

// comparedAs replaces the way in which values are compared.
func (b binding) comparedAs(canonical func(text string) string) binding {
	b.canonical = canonical
	return b
}

// to stores a parsed value.
func to[T any](field *T, parse func(string) (T, error)) binding {
	return binding{
		set: func(text string) (err error) {
			*field, err = parse(text)
			return err
		},
		canonical: func(text string) string { return spell(text, parse) },
	}
}

// each appends every item of a list.
func each[T any](field *[]T, split func(string) []string, parse func(string) (T, error)) binding {
	return binding{
		set: func(text string) error {
			items := split(text)
			if len(items) == 0 {
				return fmt.Errorf("%q is an empty list", text)
			}
			for _, item := range items {
				value, err := parse(item)
				if err != nil {
					return err
				}
				*field = append(*field, value)
			}
			return nil
		},
		canonical: func(text string) string {
			items := split(text)
			for i, item := range items {
				items[i] = spell(item, parse)
			}
			return strings.Join(items, ",")
		},
	}
}

// into stores a named value in a map.
func into(field *map[string]string, parse func(string) (name, value string, err error)) binding {
	return binding{
		set: func(text string) error {
			name, value, err := parse(text)
			if err != nil {
				return err
			}
			if *field == nil {
				*field = map[string]string{}
			}
			(*field)[name] = value
			return nil
		},
		canonical: func(text string) string {
			name, value, err := parse(text)
			if err != nil {
				return text
			}
			return name + "=" + value
		},
	}
}

// spell parses text, and writes the value out again.
func spell[T any](text string, parse func(string) (T, error)) string {
	value, err := parse(text)
	if err != nil {
		return text
	}
	if stringer, ok := any(value).(fmt.Stringer); ok {
		return stringer.String()
	}
	data, err := json.Marshal(value)
	if err != nil {
		return text
	}
	// A list of numbers then reads as it is typed.
	return strings.Trim(string(data), "[]")
}

// sortedJSON sorts the members of every object.
func sortedJSON(text string) string {
	return spell(text, func(text string) (value any, err error) {
		err = json.Unmarshal([]byte(text), &value)
		return value, err
	})
}

func optional[T any](parse func(string) (T, error)) func(string) (*T, error) {
	return func(text string) (*T, error) {
		value, err := parse(text)
		return &value, err
	}
}
