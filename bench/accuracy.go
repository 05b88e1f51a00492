//go:build linux

package main

import (
	"fmt"
	"strconv"
	"time"
)

// An accuracy holds how far each of a client's figures is from the truth.
type accuracy struct {
	ttft, gaps []time.Duration
}

// add compares what a client observed with what the server knows, and returns
// how many of the requests it could match.
func (a *accuracy) add(truths []*truth, all []observed) (matched int) {
	byKey := map[string]*truth{}
	for index, actual := range truths {
		byKey[actual.id] = actual
		byKey[strconv.Itoa(index)] = actual
	}
	for _, o := range all {
		key := o.key()
		actual := byKey[key]
		if key == "" || actual == nil || len(actual.sent) == 0 {
			continue
		}
		a.addRequest(actual, o)
		matched++
	}
	return matched
}

// key returns the request's index if its text has one, and otherwise its id.
func (o observed) key() string {
	var index int
	if _, err := fmt.Sscanf(o.Text, indexToken, &index); err == nil {
		return strconv.Itoa(index)
	}
	return o.ID
}

func (a *accuracy) addRequest(actual *truth, o observed) {
	ttftError := o.TTFT - time.Duration(actual.sent[0]-actual.arrived)
	a.ttft = append(a.ttft, ttftError.Abs())
	for i := range min(len(o.Gaps), len(actual.sent)-1) {
		gapError := o.Gaps[i] - time.Duration(actual.sent[i+1]-actual.sent[i])
		a.gaps = append(a.gaps, gapError.Abs())
	}
}
