package agents

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"loadgen/internal/source/traffic"
)

// These bound one conversation, since telling its agents apart compares requests in pairs.
const (
	MaxEntries = 20_000
	MaxDepth   = 16
)

const usualBlockSize = 64

// A scope says where an id of WEKA's stands for the same text.
type scope string

const (
	localScope  scope = "local"
	globalScope scope = "global"
	// In contextScope, each sub-agent numbers its blocks anew.
	contextScope scope = "per_context"
)

// idsPerContext sets the ids of one sub-agent apart from those of the next, in contextScope.
const idsPerContext = 1 << 40

// wekaLabels are the normalized names of the fields that only describe an entry.
var wekaLabels = strings.Fields(`models totals tooltokens systemtokens inputtypes outputtypes stop ttft thinktime
	subagenttype status totaltokens toolusecount`)

// A conversation reads one of WEKA's.
type conversation struct {
	*wekaFile
	line      int
	scope     scope
	blockSize int
	ids       *idTable
	// entries counts requests and sub-agents so far. Requests and subAgents count each alone.
	entries, requests, subAgents int
}

// A group is a list of requests: the conversation's own, or a sub-agent's.
type group struct {
	name string
	// entry is the number of the last request above the group. Start and end are recorded times.
	entry      int
	start, end time.Duration
	requests   []Request
	children   []*group
}

// members holds an object's, by normalized name. A reader takes those that it uses.
type members map[string]traffic.Member

func membersOf(object gjson.Result) members {
	m := members{}
	for key, value := range object.ForEach {
		if !isAbsent(value) {
			name := traffic.Normalize(key.Str)
			m[name] = traffic.Member{Key: key.Str, Name: name, Value: value}
		}
	}
	return m
}

func (m members) take(name string) gjson.Result {
	value := m[name].Value
	delete(m, name)
	return value
}

// readConversation returns the task of one conversation, or nil if it has no request.
func (f *wekaFile) readConversation(m members, line int) (*Task, error) {
	id := nameIn(m.take("id"))
	c := &conversation{wekaFile: f, line: line, ids: &idTable{}}
	root := &group{}
	err := c.readHeader(m)
	if err == nil {
		err = c.readGroup(root, m.take("requests"), "requests", 0)
	}
	if err != nil && id != "" {
		return nil, fmt.Errorf("conversation %s: %w", quote(id), err)
	}
	if err != nil {
		return nil, err
	}
	c.leaveOut(m)
	if c.scope == "" && c.subAgents > 0 {
		c.found.unscoped.add(c.path, line)
	}
	task := Task{ID: id, File: c.path, Line: line, BlockSize: c.blockSize, SharesBlocks: c.scope == globalScope}
	complete := newTask(task, draftsOf(root))
	if complete == nil {
		c.found.empty.add(c.path, line)
		return nil, nil
	}
	complete.Start = 0
	for r := range complete.requests {
		c.fitBlocks(r)
	}
	return complete, nil
}

func (c *conversation) readHeader(m members) (err error) {
	c.scope = scope(strings.ToLower(strings.TrimSpace(m.take("hashidscope").String())))
	if !slices.Contains([]scope{"", localScope, globalScope, contextScope}, c.scope) {
		return fmt.Errorf("the hash_id_scope %s is not known; use %s, %s or %s",
			quote(string(c.scope)), localScope, globalScope, contextScope)
	}
	if c.scope == globalScope {
		c.ids = c.globalIDs
	}
	size := m.take("blocksize")
	if isAbsent(size) {
		c.blockSize = usualBlockSize
		return nil
	}
	c.blockSize, err = traffic.TokensIn("block_size", size)
	if err == nil && c.blockSize == 0 {
		return errors.New("the block_size is 0; give the tokens behind each hash id, usually 64")
	}
	return err
}

// A listed is an entry of a list, which has been read as far as its time.
type listed struct {
	members
	place string
	at    time.Duration
}

// readGroup reads a list of requests and sub-agents. Place says where the list is, as in requests[2].requests.
func (c *conversation) readGroup(g *group, list gjson.Result, place string, depth int) error {
	entries, err := c.readList(decoded(list), place)
	if err != nil {
		return err
	}
	if depth > 0 {
		c.countFromRoot(entries, g.start)
	}
	var idOffset uint64
	if c.scope == contextScope {
		idOffset = uint64(c.subAgents) * idsPerContext
	}
	g.end = g.start
	for _, e := range entries {
		if e.at > longestTime {
			return fmt.Errorf("%s: the t is about a century or more; check it, and --trace-unit", e.place)
		}
		switch kind := e.take("type").String(); {
		case strings.EqualFold(kind, "subagent"), kind == "" && e.members["requests"].Value.Exists():
			child, err := c.readSubAgent(e, depth+1)
			if err != nil {
				return err
			}
			g.children = append(g.children, child)
			g.end = max(g.end, child.end)
		case slices.Contains([]string{"n", "s", ""}, strings.ToLower(kind)):
			r, err := c.readRequest(e, idOffset)
			if err != nil {
				return fmt.Errorf("%s: %w", e.place, err)
			}
			g.requests = append(g.requests, r)
			g.end = max(g.end, r.end())
		default:
			return fmt.Errorf("%s: the type %s is not known; use n, s or subagent", e.place, quote(kind))
		}
		c.leaveOut(e.members)
	}
	return nil
}

func (c *conversation) readList(list gjson.Result, place string) (entries []listed, err error) {
	if !list.IsArray() {
		return nil, fmt.Errorf(`%s must be a list, like [{"t": 0, "type": "n", "in": 100, "out": 10}]`, place)
	}
	for _, object := range list.ForEach {
		c.entries++
		if c.entries > MaxEntries {
			return nil, fmt.Errorf("it has more than the limit of %d requests and sub-agents; "+
				"split it into several conversations", MaxEntries)
		}
		e := listed{place: fmt.Sprintf("%s[%d]", place, len(entries))}
		if object = decoded(object); !object.IsObject() {
			return nil, fmt.Errorf("%s must be an object with t, in and out, not %s", e.place, quote(object.Raw))
		}
		e.members = membersOf(object)
		at := e.take("t")
		if isAbsent(at) {
			return nil, fmt.Errorf("%s has no t; give the seconds from the conversation's start", e.place)
		}
		if e.at, err = timeIn("t", at, c.unit); err != nil {
			return nil, fmt.Errorf("%s: %w", e.place, err)
		}
		if e.at < 0 {
			return nil, fmt.Errorf("%s: the t %s is negative; count from the conversation's start", e.place, at.Raw)
		}
		entries = append(entries, e)
	}
	return entries, nil
}

// countFromRoot puts a sub-agent's times on the conversation's clock. Older recordings count them from the
// sub-agent's start, which shows in a time that is before that start. AIPerf tests each time alone, and so
// do we, unless that would change the order of the requests: then all of them count from the start.
func (c *conversation) countFromRoot(entries []listed, start time.Duration) {
	isEarly := func(e listed) bool { return e.at+tolerance < start }
	inOrder := func(a, b listed) int { return cmp.Compare(a.at, b.at) }
	each := slices.Clone(entries)
	early := 0
	for i, e := range each {
		if isEarly(e) {
			each[i].at += start
			early++
		}
	}
	if slices.IsSortedFunc(entries, inOrder) && !slices.IsSortedFunc(each, inOrder) {
		for i := range entries {
			entries[i].at += start
		}
		return
	}
	if early > 0 && early < len(entries) {
		c.found.mixedClocks.add(c.path, c.line)
	}
	copy(entries, each)
}

func (c *conversation) readSubAgent(e listed, depth int) (*group, error) {
	if depth > MaxDepth {
		return nil, fmt.Errorf("%s: sub-agents are nested deeper than the limit of %d; flatten them", e.place, MaxDepth)
	}
	c.subAgents++
	name := cmp.Or(nameIn(e.take("agentid")), fmt.Sprint("agent", c.subAgents))
	g := &group{name: name, entry: c.requests, start: e.at}
	list := e.take("requests")
	if !isAbsent(list) {
		if err := c.readGroup(g, list, e.place+".requests", depth); err != nil {
			return nil, err
		}
	}
	if len(g.requests)+len(g.children) == 0 {
		c.found.idleAgents.add(c.path, c.line)
	}
	duration := e.take("durationms")
	took, err := timeIn("duration_ms", duration, time.Millisecond)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", e.place, err)
	}
	if !isAbsent(duration) {
		g.end = g.start + max(took, 0)
	}
	return g, nil
}

func (c *conversation) readRequest(e listed, idOffset uint64) (r Request, err error) {
	c.requests++
	r = Request{Kind: Whole, At: e.at, Entry: c.requests, Model: c.models.intern(e.take("model").String())}
	if r.Input, err = e.takeTokens("in", "inputlength", "inputtokens"); err != nil {
		return r, err
	}
	if r.Output, err = e.takeTokens("out", "outputlength", "outputtokens"); err != nil {
		return r, err
	}
	if r.Output == 0 {
		r.Output = 1
		c.found.noOutput.add(c.path, c.line)
	}
	if r.Took, err = timeIn("api_time", e.take("apitime"), c.unit); err != nil {
		return r, err
	}
	if r.Took < 0 {
		r.Took = 0
		c.found.negativeTime.add(c.path, c.line)
	}
	if r.Blocks, err = c.ids.parse(e.take("hashids"), c.memory); err != nil {
		return r, err
	}
	for i := range r.Blocks {
		r.Blocks[i].First += idOffset
	}
	return r, c.memory.spend(bytesPerRequest)
}

// takeTokens reads a length that a request must have, under its usual name or another.
func (m members) takeTokens(names ...string) (int, error) {
	for _, name := range names {
		if value := m.take(name); !isAbsent(value) {
			return traffic.TokensIn(fmt.Sprintf("%q", names[0]), value)
		}
	}
	return 0, fmt.Errorf(`the request has no %q; each needs "in" and "out", its input and output tokens`, names[0])
}

// fitBlocks keeps the ids of a prompt's full blocks. The rest of the prompt has no id in this format.
func (c *conversation) fitBlocks(r *Request) {
	full := r.Input / c.blockSize
	ids := r.Blocks.Len()
	if ids > full {
		r.Blocks = r.Blocks.first(full)
	}
	switch {
	case ids > full+1 && r.Input > 0:
		c.found.spareIDs.add(c.path, c.line)
	case ids > 0 && ids < full-1:
		c.found.fewIDs.add(c.path, c.line)
	}
}

func (c *conversation) leaveOut(m members) {
	for name, member := range m {
		c.found.unused.add(member.Key, member.Value, slices.Contains(wekaLabels, name) || traffic.IsLabel(name))
	}
}
