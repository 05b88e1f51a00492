package rundir

import "math"

// Entries describes what one pass over a dataset sends to a target.
type Entries struct {
	// Prompt holds a low guess at each entry's first prompt, as a record's least_prompt_tokens does. Output
	// holds the length that each first turn asks for, and is empty if the level decides that.
	Prompt Lengths `json:"prompt"`
	Output Lengths `json:"output"`
	// Overlong has the tokens that each entry needs which was found too long to be sent, by its place in the file.
	Overlong map[int]int `json:"overlong,omitempty"`
}

// Lengths sums up some counts of tokens. It keeps their logarithms too, since a few are often far above the rest.
type Lengths struct {
	Count      int     `json:"count"`
	Sum        float64 `json:"sum"`
	LogSum     float64 `json:"log_sum"`
	LogSquares float64 `json:"log_squares"`
}

// Add takes in a length, unless it is 0 and so not known.
func (l *Lengths) Add(tokens int) {
	if tokens > 0 {
		log := math.Log(float64(tokens))
		l.Merge(Lengths{Count: 1, Sum: float64(tokens), LogSum: log, LogSquares: log * log})
	}
}

// Merge takes in other lengths.
func (l *Lengths) Merge(other Lengths) {
	l.Count += other.Count
	l.Sum += other.Sum
	l.LogSum += other.LogSum
	l.LogSquares += other.LogSquares
}

// Mean is 0 if there are none.
func (l *Lengths) Mean() float64 { return l.Sum / float64(max(l.Count, 1)) }
