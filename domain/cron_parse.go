package domain

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// ErrInvalidCron is wrapped by every error of [ParseCron].
var ErrInvalidCron = errors.New("invalid cron expression")

const maxCronLength = 100

// ParseCron reads a cron4j expression: five fields, with alternatives joined by |.
// It refuses one that never fires, and the forms that cron4j accepts but reads
// otherwise than their writer meant.
func ParseCron(expression string) (Cron, error) {
	if len(expression) > maxCronLength {
		return Cron{}, fmt.Errorf("%w: it is longer than %d characters; use ranges and steps", ErrInvalidCron, maxCronLength)
	}
	alternatives := splitOn(expression, "|")
	if len(alternatives) == 0 {
		alternatives = []string{""}
	}
	var cron Cron
	for _, alternative := range alternatives {
		pattern, err := parseCronPattern(alternative)
		if err != nil {
			return Cron{}, fmt.Errorf("%w %q: %w", ErrInvalidCron, expression, err)
		}
		if pattern.hasRealDate() {
			cron.patterns = append(cron.patterns, pattern)
		}
	}
	if len(cron.patterns) == 0 {
		return Cron{}, fmt.Errorf("%w %q: it never fires, as none of its months has that day; write L for a month's last day", ErrInvalidCron, expression)
	}
	return cron, nil
}

// splitOn drops empty pieces, as cron4j does.
func splitOn(text, separators string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(separators, r) })
}

func parseCronPattern(text string) (cronPattern, error) {
	texts := splitOn(text, " \t")
	if len(texts) != 5 {
		return cronPattern{}, fmt.Errorf(`found %d fields; write five (minute, hour, day of month, month, weekday), such as "0 3 * * *"`, len(texts))
	}
	var sets [5]cronSet
	for i, field := range [5]cronField{
		{name: "minute", high: 59},
		{name: "hour", high: 23},
		{name: "day of month", low: 1, high: 31, takesLast: true},
		{name: "month", low: 1, high: 12, names: strings.Fields("jan feb mar apr may jun jul aug sep oct nov dec")},
		{name: "weekday", high: 6, names: strings.Fields("sun mon tue wed thu fri sat"), takesSeven: true},
	} {
		for _, item := range splitOn(texts[i], ",") {
			set, err := field.parseItem(item)
			if err != nil {
				return cronPattern{}, fmt.Errorf("%s %q: %w", field.name, item, err)
			}
			sets[i] |= set
		}
		if sets[i] == 0 {
			return cronPattern{}, fmt.Errorf("the %s is empty; write * or a value", field.name)
		}
	}
	return cronPattern{sets[0], sets[1], sets[2], sets[3], sets[4]}, nil
}

type cronField struct {
	name                  string
	low, high             int
	names                 []string
	takesLast, takesSeven bool
}

// parseItem reads *, a value or a range, and an optional step.
func (f cronField) parseItem(item string) (cronSet, error) {
	span, stepText, stepped := strings.Cut(item, "/")
	step := uint64(1)
	if stepped {
		var err error
		if step, err = strconv.ParseUint(stepText, 10, 31); err != nil || step == 0 {
			return 0, errors.New("a step is one / and a number from 1 up, such as */5")
		}
	}
	first, last, err := f.parseSpan(span, stepped)
	if err != nil {
		return 0, err
	}
	var set cronSet
	for n, position := first, uint64(0); ; n, position = n+1, position+1 {
		if n > max(f.high, last) {
			n = f.low
		}
		if position%step == 0 {
			set |= 1 << n
		}
		if n == last {
			return set, nil
		}
	}
}

func (f cronField) parseSpan(span string, stepped bool) (first, last int, err error) {
	if span == "*" {
		return f.low, f.high, nil
	}
	firstText, lastText, isRange := strings.Cut(span, "-")
	if !isRange {
		lastText = firstText
	} else if firstText == "" || lastText == "" || strings.Contains(lastText, "-") {
		return 0, 0, errors.New("a range is two values around one -, such as 1-5")
	}
	if first, err = f.parseValue(firstText); err != nil {
		return 0, 0, err
	}
	if last, err = f.parseValue(lastText); err != nil {
		return 0, 0, err
	}
	switch {
	case f.takesLast && first == lastDay && (isRange || stepped):
		return 0, 0, errors.New("nothing can count from L; write L alone, or a range that ends in it, such as 28-L")
	case stepped && !isRange:
		return 0, 0, fmt.Errorf("cron4j ignores a step on one value; put it on a range, such as %d-%d, or on *", min(first, f.high), f.high)
	case !f.takesSeven:
		return first, last, nil
	case first == 0 && last == 7:
		return 0, 0, errors.New("cron4j reads this as Sunday only; write * for every day")
	case stepped && (last == 7 || first%7 > last):
		return 0, 0, errors.New("cron4j miscounts a step on weekdays that wrap or end in 7; list the days, such as fri,sun,tue")
	}
	return first % 7, last % 7, nil
}

func (f cronField) parseValue(text string) (int, error) {
	if i := slices.Index(f.names, strings.ToLower(text)); i >= 0 {
		return f.low + i, nil
	}
	if f.takesLast && strings.EqualFold(text, "L") {
		return lastDay, nil
	}
	high, others := f.high, ""
	if f.takesSeven {
		high = 7
	}
	if n, err := strconv.ParseUint(text, 10, 8); err == nil && int(n) >= f.low && int(n) <= high {
		return int(n), nil
	}
	if f.takesLast {
		others = ", L"
	} else if f.names != nil {
		others = ", a three-letter name such as " + f.names[1]
	}
	return 0, fmt.Errorf("write a number from %d to %d%s, or *", f.low, high, others)
}
