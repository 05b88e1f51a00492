package page

import (
	_ "embed"
	"html/template"
	"strings"
	"sync"

	"loadgen/internal/support/safe"
)

//go:embed page.html
var source string

var layout = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page").Parse(source))
})

// HTML lays the page out as one file that needs no network and runs no script.
func (p *Page) HTML() (string, error) {
	var b strings.Builder
	err := layout().Execute(&b, p)
	return safe.Lines(b.String()), err
}
