package main

import (
	"github.com/capsplit/capsplit"
	"github.com/capsplit/capsplit/internal/units"
)

func labelFlags(d *capsplit.DatasetOptions) section {
	s := newSection("Labels")
	s.option("label", "", "SOURCE", "folder (default), file, name, or a CSV file of labels (a truth file), which may repeat", func(text string) error {
		if d.Label == "" {
			return into(&d.Label, nonEmpty)(text)
		}
		return appendTo(&d.Labels)(text)
	})
	s.option("default-label", "", "LABEL", "the label of unlabelled sessions, which are otherwise left out", into(&d.DefaultLabel, nonEmpty))
	s.option("label-column", "", "HEADING", "the truth file's column of labels (default label)", into(&d.LabelColumn, nonEmpty))
	s.option("label-map", "", "FIELD=HEADING", "name another column of the truth file, as in src=Attacker; may repeat", appendTo(&d.LabelMap))
	s.option("label-zone", "", "ZONE", "the truth file's time zone: UTC, -03:00 or Europe/Berlin", into(&d.LabelZone, nonEmpty))
	s.option("label-dates", "", "ORDER", "dmy or mdy, for dates such as 03/07/2017", into(&d.LabelDates, nonEmpty))
	s.option("label-pm-before", "", "HOUR", "read hours below this as PM; 8 for CIC-IDS2017", into(&d.LabelPMBefore, positive(units.Count)))
	return s
}
