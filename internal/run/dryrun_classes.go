package run

import "context"

// describeClasses gives each class the lines that a target without classes has.
func (d *dryRun) describeClasses(ctx context.Context, t *target) error {
	return t.eachClass(func(class *target) error {
		settings := class.Settings
		if settings.HasOwnLoad() {
			d.add(1, "class %s: its own %s, at every level", settings.Class.Name, settings.LoadText())
		} else {
			d.add(1, "class %s: %s of each level's requests", settings.Class.Name, settings.LoadText())
		}
		d.depth++
		defer func() { d.depth-- }()
		return d.describeTraffic(ctx, class)
	})
}
