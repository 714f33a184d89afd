package scheduling

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"unicode/utf8"
)

// storable reports whether PostgreSQL can hold text.
func storable(text string) bool { return utf8.ValidString(text) && !strings.Contains(text, "\x00") }

// validateSpec uses Fess's field names and limits.
func validateSpec(spec Spec, timetables Timetables) error {
	for _, field := range []struct {
		name, value string
		longest     int
		required    bool
	}{
		{"name", spec.Name, 100, true},
		{"target", spec.Target, 100, true},
		{"script_type", spec.ScriptType, 100, true},
		{"cron_expression", spec.Cron, 100, false},
		{"script_data", spec.ScriptData, 10_000, false},
	} {
		switch {
		case field.required && strings.TrimSpace(field.value) == "":
			return fmt.Errorf("%s is required", field.name)
		case utf8.RuneCountInString(field.value) > field.longest:
			return fmt.Errorf("%s is too long; the limit is %d characters", field.name, field.longest)
		case !storable(field.value):
			return fmt.Errorf("%s holds a NUL or is not UTF-8; send plain text", field.name)
		}
	}
	if len(ParseTargets(spec.Target)) == 0 {
		return errors.New(`target names nothing; write "all" or names from the workers' HARU_TARGETS`)
	}
	if spec.SortOrder < 0 || spec.SortOrder > math.MaxInt32 {
		return fmt.Errorf("sort_order is %d; write a number from 0 to %d", spec.SortOrder, math.MaxInt32)
	}
	if strings.EqualFold(spec.ScriptType, ScriptTask) {
		if _, err := parseTask(spec.ScriptData); err != nil {
			return err
		}
	}
	return timetables.validate(spec.Timing)
}
