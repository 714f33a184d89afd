package config

import (
	"fmt"
	"strings"
)

// suggest is the remedy for a name that is not among the known ones.
func suggest(name string, known []string) string {
	if meant := nearest(name, known); meant != "" {
		return fmt.Sprintf("did you mean %s?", meant)
	}
	if len(known) == 0 {
		return "none is defined yet, so add it"
	}
	return "use one of " + strings.Join(known, ", ")
}

// nearest returns the known name that is a slip of the fingers away, or "".
func nearest(name string, known []string) string {
	best, bestDistance := "", 3
	for _, candidate := range known {
		d := editDistance([]rune(strings.ToLower(name)), []rune(strings.ToLower(candidate)))
		if d < bestDistance && 2*d <= len(candidate) {
			best, bestDistance = candidate, d
		}
	}
	return best
}

func editDistance(a, b []rune) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		diagonal := row[0]
		row[0] = i + 1
		for j := range b {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
