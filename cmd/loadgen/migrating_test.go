package main

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"loadgen/internal/scenario/peers"
	"loadgen/internal/testkit"
)

const migratingPage = "../../docs/migrating.md"

// migrationTable returns the cells of the table under one of the page's headings, without its header.
func migrationTable(t *testing.T, heading string) (rows [][]string) {
	_, section, _ := strings.Cut(testkit.Read(t, migratingPage), "## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	for line := range strings.Lines(section) {
		if strings.HasPrefix(line, "| `") {
			rows = append(rows, strings.Split(line, "|")[1:])
		}
	}
	if len(rows) == 0 {
		t.Fatalf("there is no table under %s", heading)
	}
	return rows
}

func TestThePageOnOtherToolsGivesTheFlagsThatErrorsGive(t *testing.T) {
	flag := regexp.MustCompile("`--([a-z-]+)`")
	for _, row := range migrationTable(t, "Flags") {
		ours := flag.FindStringSubmatch(row[0])[1]
		for i, tool := range []peers.Tool{peers.VLLM, peers.AIPerf, peers.GuideLLM} {
			agrees := func(e peers.Equivalent) bool { return e.Use == ours && slices.Contains(e.Tools, tool) }
			for _, theirs := range flag.FindAllStringSubmatch(row[i+1], -1) {
				if found := peers.Find(theirs[1]); !slices.ContainsFunc(found, agrees) {
					t.Errorf("the page has --%s for --%s of %s, and the error has %+v", ours, theirs[1], tool, found)
				}
			}
		}
	}
}

func TestEveryFlagInThePagesCommandsIsOursOrExplained(t *testing.T) {
	run := app{}.run()
	for _, command := range commands(t, migratingPage) {
		for _, flag := range unknownFlags(run.Flags(), strings.Fields(command)) {
			if len(peers.Find(strings.TrimPrefix(flag, "--"))) == 0 {
				t.Errorf("%s has no equivalent, in: %s", flag, command)
			}
		}
	}
}

func TestThePageOnOtherToolsNamesRealFields(t *testing.T) {
	level := gjson.Get(loadgen(t, "report", format1+"/run", "--format", "json").Exits(0).Stdout, "levels.0")
	for _, row := range migrationTable(t, "Metrics") {
		if field := strings.Trim(row[0], " `"); !level.Get(field).Exists() {
			t.Errorf("a level has no field %s", field)
		}
	}
}
