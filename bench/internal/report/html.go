package report

import (
	_ "embed"
	"html/template"
	"strings"
)

//go:embed report.html
var pageTemplate string

func renderHTML(run *Run) (string, error) {
	// A chart escapes its own text, so it may be put in as it is.
	page, err := template.New("report").Funcs(template.FuncMap{
		"headlineChart": func(run *Run) template.HTML { return template.HTML(headlineChart(run)) },
		"scenarioChart": func(s Scenario) template.HTML { return template.HTML(scenarioChart(s)) },
		"soakChart":     func(soak *Soak) template.HTML { return template.HTML(soakChart(soak)) },
		"sideBySideKey": func() string { return sideBySideKey },
		"everyday":      everyday,
		"sideBySide":    sideBySide,
		"yardsticks":    yardsticks,
		"faults":        faults,
		"details":       details,
		"versions":      versions,
		"summary":       Summary,
		"setup":         setup,
		"method":        method,
		"bytes":         Bytes,
		"count":         Count,
		"seconds":       Seconds,
	}).Parse(pageTemplate)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	err = page.Execute(&text, run)
	return text.String(), err
}
