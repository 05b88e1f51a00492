package scenario

// Work returns the settings that decide what the target is sent, each as it is for all spellings of it.
// As in Differences, what a setting came to counts in place of what was typed, and a file is its content.
func (t *Target) Work() map[Key]string {
	work := map[Key]string{}
	for _, k := range allKeys {
		if !k.isWorkload() || k.is(comparedElsewhere) {
			continue
		}
		texts := t.comparable(k)
		if t.resolved != nil {
			texts = t.resolved.valueOr(k.name, texts)
		}
		work[k.name] = k.canonical(texts)
		if digest := t.digest(k.name); digest != "" {
			work[k.name] = string(digest)
		}
	}
	return work
}
