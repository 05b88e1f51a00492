package scenario

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A DeviceKind is the prefix of a --device.
type DeviceKind string

// The kinds of device. A block device or a folder has no prefix.
const (
	DeviceOrFolder DeviceKind = ""
	NetDevice      DeviceKind = "net"
	RDMADevice     DeviceKind = "rdma"
	MetricDevice   DeviceKind = "metric"
)

// A Device is one value of --device.
type Device struct {
	Kind DeviceKind
	// Name is what follows the prefix. For a metric it is the series' name, without its labels.
	Name string

	text   string
	labels []labelMatcher
}

// String returns the device as it was given, with its variables filled in.
func (d Device) String() string { return d.text }

// A labelMatcher is one condition of a PromQL selector.
type labelMatcher struct {
	label     string
	value     *regexp.Regexp
	isNegated bool
}

// Selects reports whether a series with these labels is part of a metric device.
func (d Device) Selects(labels map[string]string) bool {
	return !slices.ContainsFunc(d.labels, func(m labelMatcher) bool {
		return m.value.MatchString(labels[m.label]) == m.isNegated
	})
}

var (
	deviceVariable = regexp.MustCompile(`\$(?:LOADGEN_VAR_\w+|\{LOADGEN_VAR_\w+\})`)
	seriesSelector = regexp.MustCompile(`^([a-zA-Z_:][\w:]*)\s*(?:\{(.*)\})?$`)
	// A value may lack its quotes, since a shell takes them off.
	labelCondition = regexp.MustCompile(`^\s*(\w+)\s*(=~|!~|!=|=)\s*("(?:[^"\\]|\\.)*"|'[^']*'|[^,"']*)\s*(?:,|$)`)
)

// ParseDevices returns the target's devices, with $LOADGEN_VAR_NAME filled in as for its commands.
func (t *Target) ParseDevices() ([]Device, error) {
	var devices []Device
	for _, text := range t.Devices {
		device, err := parseDevice(text, t.Vars)
		if err != nil {
			return nil, fmt.Errorf("--device %s: %w", text, err)
		}
		if len(devices) > 0 && device.Kind != devices[0].Kind {
			return nil, fmt.Errorf("--device %s and %s are of different kinds, and may count the same bytes twice; "+
				"name only one of them", t.Devices[0], text)
		}
		devices = append(devices, device)
	}
	return devices, nil
}

func parseDevice(text string, vars map[string]string) (d Device, err error) {
	d.text = deviceVariable.ReplaceAllStringFunc(text, func(reference string) string {
		name := strings.ToLower(strings.TrimPrefix(strings.Trim(reference, "${}"), "LOADGEN_VAR_"))
		if vars[name] == "" {
			err = fmt.Errorf("the variable has no value; give --var %s=VALUE", name)
		}
		return vars[name]
	})
	prefix, rest, hasPrefix := strings.Cut(d.text, ":")
	d.Kind = DeviceKind(prefix)
	d.Name = strings.TrimSpace(rest)
	switch {
	case err != nil:
	case !hasPrefix || !slices.Contains([]DeviceKind{NetDevice, RDMADevice, MetricDevice}, d.Kind):
		d.Kind = DeviceOrFolder
		d.Name = d.text
	case d.Name == "":
		err = fmt.Errorf("a name has to follow %q, as in net:eth0, rdma:mlx5_0 or metric:read_bytes_total", prefix+":")
	case d.Kind == MetricDevice:
		d.Name, d.labels, err = parseSelector(d.Name)
	}
	return d, err
}

func parseSelector(text string) (name string, labels []labelMatcher, err error) {
	malformed := fmt.Errorf(`%q is not a series; write it like read_bytes_total{pool="kv"}`, text)
	parts := seriesSelector.FindStringSubmatch(text)
	if parts == nil {
		return "", nil, malformed
	}
	for rest := parts[2]; strings.TrimSpace(rest) != ""; {
		condition := labelCondition.FindStringSubmatch(rest)
		if condition == nil {
			return "", nil, malformed
		}
		rest = rest[len(condition[0]):]
		operator := condition[2]
		pattern := unquoted(strings.TrimSpace(condition[3]))
		if !strings.HasSuffix(operator, "~") {
			pattern = regexp.QuoteMeta(pattern)
		}
		value, err := regexp.Compile("^(?:" + pattern + ")$")
		if err != nil {
			return "", nil, fmt.Errorf("the label %s: %w", condition[1], err)
		}
		labels = append(labels, labelMatcher{label: condition[1], value: value, isNegated: operator[0] == '!'})
	}
	return parts[1], labels, nil
}

func unquoted(value string) string {
	if text, err := strconv.Unquote(value); err == nil {
		return text
	}
	return strings.Trim(value, `"'`)
}
