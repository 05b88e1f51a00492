package page

import (
	_ "embed"
	"html/template"
	"strings"
	"sync"

	"loadgen/internal/support/safe"
)

//go:embed page.html
var htmlSource string

var htmlTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page").Parse(htmlSource))
})

// HTML lays the page out as one file that needs no network and runs no script.
func (p *Page) HTML() (string, error) {
	var b strings.Builder
	err := htmlTemplate().Execute(&b, p)
	return safe.Lines(b.String()), err
}
