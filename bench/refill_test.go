//go:build linux

package main

import (
	"slices"
	"testing"
	"time"
)

func TestRefillsPairEachEndWithTheNextArrival(t *testing.T) {
	truths := []*truth{
		{arrived: 0, sent: []int64{10, 105}},
		{arrived: 1, sent: []int64{10, 100}},
		{arrived: 112, sent: []int64{120, 200}},
		{arrived: 103, sent: []int64{120, 201}},
	}
	if got, want := refills(truths, 2), []time.Duration{3, 7}; !slices.Equal(got, want) {
		t.Errorf("refills = %v, want %v", got, want)
	}
}
