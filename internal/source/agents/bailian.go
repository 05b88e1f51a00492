package agents

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"loadgen/internal/source/traffic"
)

// readChatRow reads the links of one of Bailian's rows. Its prompt has the chat's history in it.
func readChatRow(next *row, parsed traffic.LinkedRow, rest members) error {
	if !parsed.HasTime || !parsed.HasInput || !parsed.HasOutput {
		return errors.New("a row of Bailian's needs timestamp, input_length and output_length; add the missing one")
	}
	next.Kind = Whole
	next.chat = nameIn(rest.take(chatField))
	if parent := nameIn(rest.take(parentField)); parent != noParent {
		next.parent = parent
	}
	return nil
}

// linkChats makes a task of each row that has no parent, with the rows that descend from it.
func (r *rowReader) linkChats() error {
	slices.SortStableFunc(r.rows, func(a, b row) int { return cmp.Compare(a.At, b.At) })
	roots, replies := r.findParents()
	isReached := make([]bool, len(r.rows))
	uses := map[string]int{}
	for _, root := range roots {
		first := &r.rows[root]
		id := uniqueName(cmp.Or(first.chat, fmt.Sprint("row", first.Entry)), uses)
		r.addTask(id, first.Entry, r.draftChat(root, replies, isReached))
	}
	if lost := slices.Index(isReached, false); lost >= 0 {
		return fmt.Errorf("%s:%d: the parent_chat_id %s leads into a circle; give the chat's first turn the parent -1",
			r.trace.Path, r.rows[lost].Entry, quote(r.rows[lost].parent))
	}
	return nil
}

// findParents returns the rows that start a chat, and for each row those that follow it, in order of time.
func (r *rowReader) findParents() (roots []int, replies [][]int) {
	t := r.trace
	var orphans, copies, early finding
	rowOf := map[string]int{}
	for i, each := range r.rows {
		if _, isKnown := rowOf[each.chat]; isKnown {
			copies.add(t.Path, each.Entry)
		} else if each.chat != "" {
			rowOf[each.chat] = i
		}
	}
	replies = make([][]int, len(r.rows))
	for i, each := range r.rows {
		parent, isKnown := rowOf[each.parent]
		if !isKnown || parent == i {
			roots = append(roots, i)
			if each.parent != "" && !isKnown {
				orphans.add(t.Path, each.Entry)
			}
			continue
		}
		if each.At < r.rows[parent].At {
			early.add(t.Path, each.Entry)
		}
		replies[parent] = append(replies[parent], i)
	}
	// A recording starts in the middle of some chats, so a missing parent is no fault.
	t.noteFinding(Information, orphans, "row", "had a parent that is not in the file, and will start a chat")
	t.noteFinding(AmbiguousInput, copies, "row", "had the chat_id of an earlier row, which is the one "+
		"that later turns will follow; give each row its own")
	t.noteFinding(AmbiguousInput, early, "row", "had an earlier timestamp than the parent, "+
		"and will still go after it; check the timestamps")
	return roots, replies
}

// draftChat returns the streams of the chat that starts at a row. The earliest reply
// to a row goes on with its stream. Each other is a branch, for which nothing waits.
func (r *rowReader) draftChat(root int, replies [][]int, isReached []bool) []draft {
	drafts := []draft{{parent: none}}
	firstRows := []int{root}
	for stream := 0; stream < len(drafts); stream++ {
		var requests []Request
		for at := firstRows[stream]; ; at = replies[at][0] {
			isReached[at] = true
			next := r.rows[at].Request
			for _, reply := range replies[at] {
				r.rows[reply].At = max(r.rows[reply].At, next.At)
			}
			if len(requests) > 0 {
				next.Pause = pauseBetween(&requests[len(requests)-1], &next)
			}
			requests = append(requests, next)
			if len(replies[at]) == 0 {
				break
			}
			for _, branch := range replies[at][1:] {
				id := fmt.Sprint("branch", len(drafts))
				drafts = append(drafts, draft{id: id, parent: stream, after: len(requests) - 1, awaitedBy: none})
				firstRows = append(firstRows, branch)
			}
		}
		drafts[stream].requests = requests
	}
	return drafts
}
