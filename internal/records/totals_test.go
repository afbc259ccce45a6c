package records_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/readside/readside/internal/assert"
	"github.com/readside/readside/internal/records"
)

// sheets are tables with | for a line end. A row is marked with - if it is a
// total, and with ? if it may be one.
var sheets = map[string]string{
	"subtotals":             "region,rep,n|North,Ann,10|North,Bob,20|-North Total,,30|South,Cy,5|-South Total,,5|-Grand Total,,35",
	"no grand total":        "region,rep,n|North,Ann,10|North,Bob,20|-North Total,,30|South,Cy,5|-South Total,,5",
	"two columns":           "region,n|North,10|North,20|-North Total,30|South,5|South,6|-South Total,11",
	"above their rows":      "region,rep,n|-Grand Total,,41|-North Total,,30|North,Ann,10|North,Bob,20|-South Total,,11|South,Cy,5|South,Di,6",
	"nested":                "a,b,c,n|N,x,p,1|N,x,q,2|-,x Total,,3|N,y,r,4|-N,y Total,,4|-N Total,,,7|S,x,p,8|S,x,q,9|-,x Total,,17|-S Total,,,17|-Grand Total,,,24",
	"pivot":                 "region,rep,n|North,Ann,10|,Bob,20|-North Total,,30|South,Cy,5|,Di,6|-South Total,,11|-Grand Total,,41",
	"years":                 "year,rep,n|2020,Ann,10|2020,Bob,20|-2020 Total,,30|2021,Cy,5|-2021 Total,,5",
	"plain word":            "item,n|tea,1|jam,2|-Subtotal,3|ham,4|egg,5|-Sub-total:,9|-Total,12",
	"beside the group":      "region,rep,n|North,Ann,10|North,Bob,20|-North,Subtotal,30|South,Cy,5|-South,Subtotal,5",
	"among ids":             "id,n|1,10|2,20|-Total,30|3,5|4,6|-Total,11",
	"confirmed":             "rep,n|Ann,10|Bob,20|-Total,30|Cy,5|Di,6|-Total,11|-Total,41",
	"German":                "Ort;Wer;n|Nord;Ann;1.000,50 €|Nord;Bob;2,25 €|-Nord Ergebnis;;1.002,75 €|Süd;Cy;5,00 €|-Süd Ergebnis;;5,00 €|-Gesamtergebnis;;1.007,75 €",
	"French":                "lieu;qui;n|Nord;Ann;1,5|Nord;Bob;2|-Total Nord;;3,5|Sud;Cy;5|-Total Sud;;5|-Total général;;8,5",
	"accounting":            "item,n|tea,$10|jam,($2)|-Subtotal,$8|ham,$4",
	"averages":              "region,rep,n|North,Ann,10|North,Bob,20|?North Average,,15|South,Cy,6|?South Average,,6|?Grand Average,,12",
	"out of date":           "region,rep,n|North,Ann,10|North,Bob,21|-North Total,,30|South,Cy,5|-South Total,,6|-Grand Total,,35",
	"no labels":             "rep,n|Ann,1|Bob,2|-,3|Cy,4|Di,5|-,9|-,12",
	"rollup":                "region,rep,n|North,Ann,1|North,Bob,2|-North,,3|South,Cy,4|South,Di,5|-South,,9|-,,12",
	"a firm among them":     "land,firm,n|FR,Elf,10|FR,Total,20|-FR Total,,30|UK,BP,5|-UK Total,,5|-Grand Total,,35",
	"a firm in a sum":       "firm,n|Elf,10|Total,20|-Subtotal,30|BP,5",
	"a firm as a group":     "firm,site,n|Total,Lyon,10|Total,Metz,20|-Total Total,,30|BP,Hull,5|-BP Total,,5|-Grand Total,,35",
	"a firm":                "firm,n|Shell,9|Total,8|BP,7",
	"a firm with a gap":     "firm,land,n|Shell,NL,9|Total,,8|BP,UK,7",
	"a firm with a sum":     "firm,land,n|Shell,NL,5|BP,UK,3|Total,FR,8|Eni,IT,2",
	"a firm with a half":    "firm,n|Shell,9|BP,4|Eni,3|Total,8",
	"a firm in row three":   "id,firm,n|1,Shell,9|2,BP,4|3,Total,8",
	"titles":                "title,kind,n|Recall,a,3|Total Recall,b,4|Air,c,5|Air Max,,5|Total Eclipse,,9|subtotal,d,2",
	"a sum by chance":       "firm,n|Shell,5|BP,3|?Total,8|Eni,2",
	"categories":            "year,sex,n|2020,Men,1|2020,Women,2|?2020,Total,3|2021,Men,4|2021,Women,5|?2021,Total,9",
	"categories first":      "land,sex,n|?FR,Total,3|FR,Men,1|FR,Women,2|?UK,Total,9|UK,Men,4|UK,Women,5",
	"with a remark":         "item,note,n|tea,hot,1|jam,red,2|?Subtotal,two items,3|ham,cold,4",
	"French colons":         "lieu;n|Nord;1|Sud;2|-Sous total\u00a0:;3|Est;4|-Total\u202f:;7",
	"a full-width colon":    "a,n|x,1|y,2|-合計：,3",
	"shares":                "item,n,share|tea,6,25%|jam,18,75%|-Total,24,100%",
	"a last gap":            "city,pop,area|Kobe,1500,557|Nada,136,32|?Suma,158,",
	"a code that is a sum":  "name,code,pop|Aisne,2,530|Yvelines,78,1400|?Somme,80,570",
	"a shared year":         "firm,year,n|Shell,2020,380|Total,2020,200",
	"a film with a sum":     "title,year,n|Heat,1995,4|Alien,1979,4|Total Recall,1990,8|Up,2009,7",
	"a film with a gap too": "title,year,n|Heat,1995,4|Alien,1979,4|?Total Recall,,8|Up,2009,7",
	"a film that repeats":   "title,year,n|Recall,2017,7|?Total Recall,,7|Heat,1995,5",
	"a word with a gap":     "word,n,kind|the,100,article|?subtotal,3,|cat,9,noun",
	"a brand in the total":  "brand,n|Colgate,4|?Colgate Total,9|Oral-B,1|?Grand Total,14",
	"a word that repeats":   "field,width|name,20|?subtotal,8|tax,8",
	"ratios":                "state,pop,density,growth|A,510,7,1|B,320,9,2|C,150,4,1|D,90,5,3|-Total,1070,6,2",
	"models":                "model,n|Air,5|?Air Max,7|?Grand Max,3",
	"a last blank":          "a,b,w|1,2,1|1,3,1|2,3,1|2,4,1|?6,12,",
	"means":                 "region,rep,n|North,Ann,10|North,Bob,20|?North Total,,15|South,Cy,5|South,Di,7|?South Total,,6",
}

// without returns a sheet as a file, with blank lines for the rows with those marks.
func without(sheet, marks string) string {
	rows := strings.Split(sheet, "|")
	for i, row := range rows {
		if rows[i] = strings.TrimLeft(row, "-?"); strings.Contains(marks, row[:1]) {
			rows[i] = ""
		}
	}
	return strings.Join(rows, "\n") + "\n"
}

func TestSubtotals(t *testing.T) {
	for name, sheet := range sheets {
		t.Run(name, func(t *testing.T) {
			// read sets apart the notes of skipped rows.
			read := func(text string, totals records.Totals) (rest string, skipped int) {
				for _, line := range transcript(t.Context(), "", strings.NewReader(text), records.Options{Totals: totals}) {
					if strings.Contains(line, "? skipped as a row of totals") {
						skipped++
					} else {
						rest += line + "\n"
					}
				}
				return rest, skipped
			}
			whole, doubts := without(sheet, ""), strings.Count(sheet, "|?")
			clean, _ := read(without(sheet, "-?"), records.KeepTotals)
			got, skipped := read(whole, records.SkipTotals)
			assert.Equal(t, got, clean)
			assert.Equal(t, skipped, strings.Count(sheet, "|-")+doubts)

			got, _ = read(whole, records.AskTotals)
			if before, _, found := strings.Cut(sheet, "|?"); found {
				expect(t, strings.Split(strings.TrimSpace(got), "\n"), []string{fmt.Sprintf("%d ! (%d in all)", strings.Count(before, "|")+2, doubts)})
			} else {
				assert.Equal(t, got, clean)
			}

			got, _ = read(whole, records.KeepTotals)
			assert.Equal(t, strings.Count(got, " {"), strings.Count(sheet, "|"))
		})
	}
}

func TestDoubtfulTotals(t *testing.T) {
	const pivot = "Row Labels,Sum of n\nNorth,30\nAnn,10\nBob,20\nSouth,5\nCy,5\nGrand Total,35\n"
	run(t, []example{
		{name: "compact pivot table", text: pivot, opts: records.Options{Totals: records.AskTotals}, want: []string{`7 ! subtotals with no label`}},
		{name: "which cannot be skipped", text: pivot, opts: records.Options{Totals: records.SkipTotals}, want: []string{`7 ! subtotals with no label`}},
		{
			name: "kept with a note", text: "a,n\nx,5\ny,3\nTotal,8\nz,2\n",
			want: []string{`4 ? may be a record`, `2 {"a":"x","n":5}`, `3 {"a":"y","n":3}`, `4 {"a":"Total","n":8}`, `5 {"a":"z","n":2}`},
		},
		{name: "no such choice", text: "a\n", opts: records.Options{Totals: "drop"}, want: []string{`0 ! skip or keep`}},
	})
}

// Small numbers, blanks and names like labels give chance every opening.
func TestChanceMakesNoTotals(t *testing.T) {
	const rows = 300
	names := []string{"Total", "Colgate", "Colgate Total", "Total Recall", "Air", "Air Max", "Shell", "BP", "Eni", ""}
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		text := "name,land,n\n"
		for range rows {
			text += fmt.Sprintf("%s,%s,%d\n", names[random.IntN(len(names))], []string{"FR", "UK", ""}[random.IntN(3)], random.IntN(10))
		}
		got := transcript(t.Context(), "", strings.NewReader(text), records.Options{Totals: records.AskTotals})
		if all := strings.Join(got, "\n"); strings.Count(all, " {") != rows {
			t.Errorf("seed %d: %.300s", seed, all)
		}
	}
}
