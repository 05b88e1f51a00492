package rundir

import "math"

// Entries describes what one pass over a dataset sends to a target.
type Entries struct {
	// Prompt holds a low guess at each entry's first prompt, as a record's least_prompt_tokens does. Output
	// holds the length that each first turn asks for, and is empty if the level decides that.
	Prompt Lengths `json:"prompt"`
	Output Lengths `json:"output"`
	// Turns holds how many turns each entry has, and is empty if the level draws that. Later describes
	// each turn from the second, with its history's prompts but not its replies.
	Turns Lengths       `json:"turns,omitzero"`
	Later []TurnLengths `json:"later_turns,omitempty"`
	// Overlong has the tokens that each entry needs which was found too long to be sent, by its place in the file.
	Overlong map[int]int `json:"overlong,omitempty"`
}

// MostProfiledTurns bounds Entries.Later.
const MostProfiledTurns = 64

// TurnLengths describes one turn of all the conversations that have it.
type TurnLengths struct {
	Prompt Lengths `json:"prompt"`
	Output Lengths `json:"output"`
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

// Resized returns as many lengths as asked for, with the same mean and spread.
func (l *Lengths) Resized(count int) Lengths {
	times := float64(count) / float64(max(l.Count, 1))
	return Lengths{Count: count, Sum: times * l.Sum, LogSum: times * l.LogSum, LogSquares: times * l.LogSquares}
}

// Mean is 0 if there are none.
func (l *Lengths) Mean() float64 { return l.Sum / float64(max(l.Count, 1)) }
