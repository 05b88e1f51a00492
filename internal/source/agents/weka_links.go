package agents

import (
	"cmp"
	"fmt"
	"time"
)

// A linker turns the groups of a conversation into drafts.
type linker struct {
	drafts []draft
	// uses counts the drafts that have asked for each name.
	uses map[string]int
}

func draftsOf(root *group) []draft {
	l := &linker{uses: map[string]int{}}
	agents := splitAgents(root.requests)
	l.add(draft{requests: agents[0], parent: none})
	for _, own := range agents[1:] {
		var end time.Duration
		for _, r := range own {
			end = max(end, r.end())
		}
		untagged := l.childOf(0, own[0].Entry, end)
		untagged.id = "untagged"
		untagged.requests = own
		l.add(untagged)
	}
	l.addChildren(root, 0)
	return l.drafts
}

// addChildren adds the sub-agents of a group, whose main agent is the given draft.
func (l *linker) addChildren(g *group, parent int) {
	for _, child := range g.children {
		main := len(l.drafts)
		// The agents inside one sub-agent's list start together, and are waited for together.
		d := l.childOf(parent, child.entry, child.end)
		d.id = child.name
		for _, own := range splitAgents(child.requests) {
			d.requests = own
			l.add(d)
		}
		l.addChildren(child, main)
	}
}

// childOf places a stream that is listed after the given entry, and that ended at the given time. The parent's
// last request above it starts it. The first one below it that was sent at or after its end waits for it.
func (l *linker) childOf(parent, entry int, end time.Duration) draft {
	d := draft{parent: parent, after: none, awaitedBy: none}
	for i := range l.drafts[parent].requests {
		r := &l.drafts[parent].requests[i]
		if r.Entry <= entry {
			d.after = i
			d.awaitedBy = none
		} else if d.awaitedBy == none && r.At+tolerance >= end {
			d.awaitedBy = i
		}
	}
	return d
}

// add sets a draft's pauses, and gives it a name that no other has.
func (l *linker) add(d draft) {
	for i := 1; i < len(d.requests); i++ {
		d.requests[i].Pause = pauseBetween(&d.requests[i-1], &d.requests[i])
	}
	d.id = uniqueName(cmp.Or(d.id, "main"), l.uses)
	l.drafts = append(l.drafts, d)
}

// uniqueName returns a name as it is the first time, and then with a number. Uses counts how often each was asked for.
func uniqueName(name string, uses map[string]int) string {
	for {
		uses[name]++
		if uses[name] == 1 {
			return name
		}
		name = fmt.Sprintf("%s.%d", name, uses[name])
	}
}
