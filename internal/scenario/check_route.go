package scenario

import "fmt"

// checkRouteFields refuses the fields of --extra-body that are loadgen's own on this route only.
func (r Rules) checkRouteFields() {
	refuse := func(field, remedy string) {
		_, isSet := r.ExtraBody[field]
		r.Require(field == "" || !isSet,
			fmt.Sprintf("--extra-body: %q cannot be set with --api %s; %s", field, r.Route, remedy))
	}
	if r.Route == nil {
		return // --api has been refused
	}
	refuse(r.Route.LengthField, "use --output-tokens")
	refuse(r.Route.PromptField, "use --prompt or --dataset")
	if r.Dataset != "" {
		refuse(r.Route.SystemField, "an entry's own would clash with it, so put it in the dataset")
	}
}
