package run

import (
	"fmt"
	"math/rand/v2"

	"loadgen/pkg/metrics"
)

// ownText is a file that is longer than any trial's prompt, and never changes.
const ownText = "../../cmd/loadgen/testdata/format1/run/summary.json"

// quoteAndLabel sometimes makes the prompts of prose or of a file, and sometimes sends session ids.
// It draws from a generator of its own, so that it leaves the rest of a trial as it is.
func (c *trial) quoteAndLabel() {
	random := rand.New(rand.NewPCG(uint64(c.number), 1))
	isGenerated := !c.repeatsItself && c.fileKey != "dataset"
	if choice := random.IntN(8); isGenerated && choice < 2 {
		c.set("text: %s", []string{"prose", ownText}[choice])
	}
	if random.IntN(4) == 0 {
		c.sendsIDs = true
		c.set("session_header: X-Session-ID")
	}
}

// checkSessionIDs holds that requests reached the server with one id exactly if they belong together.
func (a *audit) checkSessionIDs() {
	idOf, ownerOf := map[string]string{}, map[string]string{}
	for _, r := range a.all {
		if r.truth.Prompt == 0 {
			continue
		}
		id, owner := r.truth.SessionID, ownerOfID(r.Record)
		if idOf[owner] == "" && ownerOf[id] == "" {
			idOf[owner] = id
			ownerOf[id] = owner
		}
		if a.sendsIDs && (id == "" || idOf[owner] != id || ownerOf[id] != owner) {
			a.t.Fatalf("%s had the id %q, which is that of %s", owner, id, ownerOf[id])
		}
	}
}

func ownerOfID(r *metrics.Record) string {
	switch {
	case r.Session != nil:
		return fmt.Sprint("session ", *r.Session)
	case r.Conversation != nil:
		return fmt.Sprintf("stream %d of conversation %d of %v", r.Stream, *r.Conversation, r.Cell)
	}
	return "request " + r.ID
}
