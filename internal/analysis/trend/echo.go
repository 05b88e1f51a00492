package trend

import "math"

// findEchoes returns the series that are only multiples of others, each with that other.
func findEchoes(all []*Series) map[*Series]*Series {
	byKey := map[seriesKey]*Series{}
	for _, s := range all {
		byKey[s.key()] = s
	}
	echoed := map[*Series]*Series{}
	for _, s := range all {
		if s.Figure.Echoes == nil {
			continue
		}
		key := s.key()
		key.figure = s.Figure.Echoes.Name
		if source := byKey[key]; source != nil && s.isMultipleOf(source) {
			echoed[s] = source
		}
	}
	return echoed
}

// isMultipleOf reports whether two series kept their ratio, to within the least noise that either is taken to have.
func (s *Series) isMultipleOf(other *Series) bool {
	least, most := math.Inf(1), 0.0
	for night, value := range s.Values {
		switch source := other.Values[night]; {
		case value == nil:
		case source == nil:
			return false
		case *value > 0 || *source > 0:
			least = min(least, *value / *source)
			most = max(most, *value / *source)
		}
	}
	return most <= least*(1+2*float64(s.floor))
}
