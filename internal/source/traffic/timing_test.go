package traffic

import (
	"fmt"
	"strings"
	"testing"

	"loadgen/internal/scenario"
)

// timedRows returns a row in the given form for each of some times.
func timedRows(form, times string) (rows string) {
	for at := range strings.FieldsSeq(times) {
		rows += fmt.Sprintf(form+"\n", at)
	}
	return rows
}

const hashed = `{"timestamp":%s,"input_length":9,"output_length":1,"hash_ids":[1]}`

func timedJSON(times string) string {
	return timedRows(`{"timestamp":%s,"input_length":9,"output_length":1}`, times)
}

func timedTable(timeName, times string) string {
	return timeName + ",input_tokens,output_tokens\n" + timedRows("%s,9,1", times)
}

func evenTimes(rows int, gap float64) (times string) {
	for i := range rows {
		times += fmt.Sprint(float64(i)*gap, " ")
	}
	return times
}

func TestRoundedTimesAreNoticed(t *testing.T) {
	for times, want := range map[string]bool{
		"1.76E+12 1.76E+12 1.76E+12":                                  true,
		"1760000000000 1760000000000 1760010000000":                   true,
		"2.02601E+13 2.02601E+13":                                     true,
		"1760000000 1760000000 1760000001":                            false,
		"1760000000 1760000060 1760000120":                            false,
		"2024-05-01T10:00:00 2024-05-01T10:00:00 2024-05-01T10:01:00": true,
		"2024-05-01T10:00:00 2024-05-01T10:00:00 2024-05-01T10:00:10": false,
		strings.Repeat("1760000000 1760000001 1760000002 ", 5):        true,
		strings.Repeat("1760000000 1760000001 1760000002.5 ", 5):      false,
		"0 0 60000 60000":                                             false,
	} {
		if got := openTrace(t, timedTable("timestamp", times)).Timing.IsRounded; got != want {
			t.Errorf("%s: got %v, want %v", times, got, want)
		}
	}
}

func TestAZeroAmongUnixTimesIsSkipped(t *testing.T) {
	for times, skipped := range map[string]int{
		"1760000000 1760000001 0":                                     1,
		"0 1760000000000 1760000001000":                               1,
		"1760000000.5 -1 0 1760000001.5":                              2,
		"1970-01-01T01:00:00 2024-05-01T10:00:00 2024-05-01T10:00:01": 1,
		"1970-01-01T00:00:00 1970-01-01T00:00:01":                     0,
	} {
		trace := openTrace(t, timedTable("timestamp", times))
		lost, _ := trace.Skipped.Split()
		got := requests(t, trace, Selection{})
		if want := "0s 9/1/0, 1s 9/1/0"; got != want || lost[string(skipNoTime)] != skipped {
			t.Errorf("%s: got %s without %v, want %s without %d rows", times, got, lost, want, skipped)
		}
	}
}

func TestAColumnThatMayHoldDurationsIsNoticed(t *testing.T) {
	const shuffled = "900 300 2500 700 1200 400 3100 800 600 1500"
	for _, c := range []struct {
		name, times string
		want        bool
	}{
		{"time_ms", shuffled, true},
		{"Time", shuffled, true},
		{"timestamp_ms", shuffled, false},
		{"time_ms", evenTimes(20, 500), false},
		{"time_ms", evenTimes(20, 500) + evenTimes(20, 500), false},
	} {
		if got := openTrace(t, timedTable(c.name, c.times)).Timing.MayBeDurations; got != c.want {
			t.Errorf("%s of %s: got %v, want %v", c.name, c.times, got, c.want)
		}
	}
}

func TestTheUnitOfTimes(t *testing.T) {
	const bailian = `{"parent_chat_id":-1,"timestamp":%s,"input_length":9,"output_length":1}`
	for _, c := range []struct {
		name, content string
		basis         UnitBasis
		// want is the span, the unit, and any rival.
		want string
	}{
		{"Unix seconds", timedJSON("1760000000 1760000000.5 1760000001"), FromEpoch, "1s s"},
		{"Unix milliseconds", timedTable("timestamp", "1760000000000 1760000000500"), FromEpoch, "500ms ms"},
		{"Unix microseconds", timedJSON("1760000000000000 1760000000000500"), FromEpoch, "500µs us"},
		{"Unix nanoseconds", timedJSON("1760000000000000000 1760000000500000001"), FromEpoch, "500.000001ms ns"},
		{"or a machine's uptime", timedJSON("1760000000 1760000300 1760000600"), FromEpoch, "10m0s s ms"},
		{"BurstGPT in Unix time", burstHeader + timedRows("%s,9,1", "1.76e12 1760000002000"), FromEpoch, "2s ms"},

		{"a suffix", timedTable("timestamp_ms", "0 2"), FromName, "2ms ms"},
		{"a lone s", timedTable("arrival_time_s", "0 500"), FromName, "8m20s s"},
		{"brackets", timedTable("Time (in µs)", "0 500"), FromName, "500µs us"},
		{"camel case", timedTable("arrivedAtNanos", "0 500"), FromName, "500ns ns"},
		{"a plural is no unit", timedTable("timestamps", "0 2"), FromCustom, "2s s"},
		{"a name against Unix time", timedTable("ts_s", "1760000000000 1760000000500"), FromName, "8m20s s ms"},

		{"quiet BurstGPT", burstHeader + timedRows("%s,9,1", "5 245 818"), FromPublisher, "13m33s s"},
		{"Bailian", timedRows(bailian, "0 61"), FromPublisher, "1m1s s"},
		{"BurstGPT's names alone", burstHeader + timedRows("%s,9,1", "0 5000 9000"), FromPublisher, "2h30m0s s ms"},

		{"Mooncake", timedJSON("0 0 0 0 3000 3000 3000 5999"), FromCustom, "5.999s ms"},
		{"busy Mooncake", timedJSON("0 10 20 30"), FromCustom, "30ms ms"},
		{"quiet Mooncake", timedJSON("0 30000 60000"), FromCustom, "1m0s ms"},
		{"fractions of milliseconds", timedJSON("0 250.5 500"), FromCustom, "500ms ms"},
		{"bursts", timedJSON(strings.Repeat("0 ", 200) + "100"), FromCustom, "100ms ms"},
		{"a long pause", timedJSON("0 100 200 36000000"), FromCustom, "10h0m0s ms"},
		{"all at once", timedJSON("7 7"), FromCustom, "0s ms"},
		{"a table in seconds", timedTable("timestamp", "0 0 1 3"), FromCustom, "3s s"},
		{"GuideLLM", timedJSON("1234500.0 1234500.5"), FromFractions, "500ms s"},

		{"slow GuideLLM", timedJSON("0 2.5 5"), FromFractions, "5s s ms"},
		{"fractions either way", timedJSON("0 20.5 40"), FromCustom, "40ms ms s"},
		{"whole numbers either way", timedJSON("0 2 4 6"), FromCustom, "6ms ms s"},
		{"a table either way", timedTable("timestamp", "0 50 100"), FromCustom, "1m40s s ms"},
		{"seconds far apart", timedJSON(evenTimes(40, 15)), FromCustom, "585ms ms s"},
		{"half a minute apart", timedJSON(evenTimes(12, 30)), FromCustom, "330ms ms s"},
		{"a minute apart for a day", timedJSON(evenTimes(1441, 60)), FromCustom, "1m26.4s ms s"},
		{"a brisk minute with hash ids", timedRows(hashed, evenTimes(1441, 60)), FromCustom, "1m26.4s ms"},
		{"minutes of a busy server", timedJSON(evenTimes(4001, 30)), FromCustom, "2m0s ms"},
		{"a very busy trace", timedJSON(evenTimes(101, 0.5)), FromFractions, "50s s ms"},
		{"twenty a second", timedJSON(evenTimes(21, 50)), FromCustom, "1s ms"},
		{"a compact date", timedTable("timestamp", "20260101115958 20260101120001"), FromDates, "3s ns"},
		{"with milliseconds", timedJSON("20260101115959900 20260101120000100"), FromDates, "200ms ns"},
		{"with a T", timedTable("timestamp", "20260101T235959Z 20260102T000001.5Z"), FromDates, "2.5s ns"},
		{"a named unit", timedTable("time_us", "20260101115958 20260101120001"), FromName, "4.043ms us"},
		{"one long gap", timedJSON("0 3600000"), FromCustom, "1h0m0s ms us"},
		{"whole seconds", timedJSON("0 0 0 1 1 2"), FromRate, "2s s ms"},
		{"a table in milliseconds", timedTable("timestamp", "0 500 1000"), FromRate, "1s ms s"},
		{"nanoseconds from 0", timedJSON("0 500000000 1000000000"), FromRate, "1s ns ms"},
	} {
		trace := openTrace(t, c.content)
		got := strings.TrimSpace(fmt.Sprintln(trace.Span, trace.Timing.Unit, trace.Timing.Rival))
		if got != c.want || trace.Timing.Basis != c.basis {
			t.Errorf("%s: got %q %s, want %q %s", c.name, got, trace.Timing.Basis, c.want, c.basis)
		}
	}
}

func TestAGivenUnitDecidesAllButDates(t *testing.T) {
	for content, want := range map[string]string{
		timedJSON("0 2"):                   "0s 9/1/0, 2s 9/1/0",
		timedTable("timestamp_ms", "0 2"):  "0s 9/1/0, 2s 9/1/0",
		azureHeader + "45422.5,9,1\n":      "0s 9/1/0",
		timedJSON("1.76e12 1760000000002"): "0s 9/1/0, 2s 9/1/0",
		azure:                              azureRows,
	} {
		trace, err := OpenTrace(write(t, content), scenario.Seconds)
		if err != nil {
			t.Fatal(err)
		}
		if got := requests(t, trace, Selection{}); got != want || trace.Timing.Rival != 0 {
			t.Errorf("%q: got %s with %+v, want %s and no rival", content, got, trace.Timing, want)
		}
	}
}

func TestOneBurstOnTheMinuteIsNotRounded(t *testing.T) {
	if trace := openTrace(t, timedJSON(`"2026-01-01T10:00:00Z" "2026-01-01T10:00:00Z"`)); trace.Timing.IsRounded {
		t.Errorf("got %+v", trace.Timing)
	}
}
