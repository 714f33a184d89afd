package templates

import (
	"errors"
	"fmt"
	"math/big"
	"reflect"
	"strings"
	"text/template"
)

// maxDigits bounds the work of comparing numbers exactly.
const maxDigits = 70

// functions replace the built-in ones that mistreat JSON: those refuse to
// compare 1.5 with 1, and their index prints "<no value>".
func functions() template.FuncMap {
	ordered := func(holds func(order int) bool) func(a, b any) (bool, error) {
		return func(a, b any) (bool, error) {
			order, err := compare(a, b)
			return holds(order), err
		}
	}
	return template.FuncMap{
		"eq": equalsAny,
		"ne": func(a, b any) (bool, error) {
			equal, err := equalsAny(a, b)
			return !equal, err
		},
		"lt":    ordered(func(order int) bool { return order < 0 }),
		"le":    ordered(func(order int) bool { return order <= 0 }),
		"gt":    ordered(func(order int) bool { return order > 0 }),
		"ge":    ordered(func(order int) bool { return order >= 0 }),
		"index": index,
	}
}

func equalsAny(a, first any, others ...any) (bool, error) {
	for _, b := range append(others, first) {
		_, aIsBool := a.(bool)
		_, bIsBool := b.(bool)
		switch {
		case isNull(a) || isNull(b):
			if (isNull(a) || a == "") && (isNull(b) || b == "") {
				return true, nil
			}
		case aIsBool && bIsBool:
			if a == b {
				return true, nil
			}
		default:
			if order, err := compare(a, b); err != nil || order == 0 {
				return err == nil, err
			}
		}
	}
	return false, nil
}

func isNull(value any) bool {
	_, is := value.(null)
	return is || value == nil
}

func compare(a, b any) (int, error) {
	aText, aIsText := a.(string)
	bText, bIsText := b.(string)
	if aIsText && bIsText {
		return strings.Compare(aText, bText), nil
	}
	x, y := asNumber(a), asNumber(b)
	if x == nil || y == nil {
		return 0, errors.New("only two numbers or two texts can be compared")
	}
	return x.Cmp(y), nil
}

// asNumber goes by a number's printed form, so that 0.1 in data equals 0.1 in a template.
func asNumber(value any) *big.Float {
	switch value.(type) {
	case integer, decimal, int, int64, float64:
		if text := fmt.Sprint(value); len(text) <= maxDigits {
			number, _, _ := big.ParseFloat(text, 10, 256, big.ToNearestEven) // nil on failure
			return number
		}
	}
	return nil
}

// index gives null for a key that is absent, which is how a template asks for an optional variable.
func index(item any, keys ...any) (any, error) {
	for _, key := range keys {
		container, at := reflect.ValueOf(item), reflect.ValueOf(key)
		switch {
		case isNull(item):
		case container.Kind() == reflect.Map && reflect.TypeOf(key) == container.Type().Key():
			item = null(nil)
			if found := container.MapIndex(at); found.IsValid() {
				item = found.Interface()
			}
		case container.Kind() == reflect.Slice && at.CanInt() && at.Int() >= 0 && at.Int() < int64(container.Len()):
			item = container.Index(int(at.Int())).Interface()
		default:
			return nil, errors.New("index needs an object and a name, or a list and a position in it")
		}
	}
	return item, nil
}
