package scenario

import (
	"encoding/json"
	"maps"
	"math"
	"strconv"
)

// Target returns the target with the given name, at the first point of any matrix, or nil.
func (s *Scenario) Target(name string) *Target { return s.TargetAt(name, 0) }

// Origin says where a setting of the whole run was given: its flag, or its file and line.
func (s *Scenario) Origin(name Key) string { return s.top[name].origin }

// SharedVars returns the variables that have one value for all targets.
func (s *Scenario) SharedVars() map[string]string {
	shared := maps.Clone(s.Targets[0].Vars)
	for _, t := range s.Targets[1:] {
		maps.DeleteFunc(shared, func(name, value string) bool { return t.Vars[name] != value })
	}
	return shared
}

// Given reports whether the user set a key to something other than its default.
func (t *Target) Given(name Key) bool { return t.values.has(name) }

// Has reports whether a key was given, or is implied by others that were.
func (t *Target) Has(name Key) bool { return t.Given(name) || t.implied.has(name) }

// UsesSessions reports whether the target reads sessions.
func (t *Target) UsesSessions() bool {
	return t.Sessions > 0 || t.SessionBytes > 0 || t.SessionSet != ""
}

// KnowsKVSize reports whether the target says how much KV cache a token takes.
func (t *Target) KnowsKVSize() bool { return t.KVBytesPerToken > 0 || t.ModelConfig != "" }

// SharesHardware reports whether the target's server is up only while it is measured.
func (t *Target) SharesHardware() bool { return t.StartsServer() || t.AfterTarget != "" }

// StartsServer reports whether the target has a command that may start its server.
func (t *Target) StartsServer() bool { return len(t.Serve) > 0 || t.BeforeTarget != "" }

// GapShape returns the gamma shape of the gaps between arrivals.
func (t *Target) GapShape() float64 {
	switch t.Arrival {
	case Constant:
		return math.Inf(1)
	case Gamma:
		return t.Burstiness
	default:
		return 1
	}
}

// VerifiesHits reports whether --verify-cache is on, for a target that may have hits.
func (t *Target) VerifiesHits() bool { return t.VerifyCache && t.Expect != ExpectMiss }

// SendsPriority reports whether requests carry a priority field.
func (t *Target) SendsPriority() bool { return t.Priority != 0 && t.Route.PriorityHeader == "" }

// Extra returns the optional fields of a request's body. The given ones, such as
// a dataset entry's, lose to the user's own.
func (t *Target) Extra(more map[string]json.RawMessage) json.RawMessage {
	fields := map[string]json.RawMessage{}
	if t.Usage != UsageOff && t.Route.AskForUsage != nil {
		maps.Copy(fields, t.Route.AskForUsage(t.Usage == UsageContinuous))
	}
	maps.Copy(fields, t.Route.Fields)
	maps.Copy(fields, more)
	if t.IgnoreEOS && !t.Route.LacksIgnoreEOS {
		fields["ignore_eos"] = json.RawMessage("true")
	}
	if t.SendsPriority() {
		fields["priority"] = json.RawMessage(strconv.Itoa(t.Priority))
	}
	if t.Temperature != nil {
		fields["temperature"] = strconv.AppendFloat(nil, *t.Temperature, 'g', -1, 64)
	}
	maps.Copy(fields, t.ExtraBody)
	maps.DeleteFunc(fields, func(_ string, v json.RawMessage) bool { return string(v) == "null" })
	data, _ := json.Marshal(fields) // every value has been parsed as JSON
	return data
}
