package tools

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
)

// Decode reads a call's arguments. Its error tells the model what to mend.
func Decode[T any](arguments string, into *T) error {
	err := json.Unmarshal([]byte(arguments), into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if name := cmp.Or(wrong.Field, holderOf(wrong.Value, arguments)); name != "" {
			return fmt.Errorf("the argument %q must be %s; nothing was done", name, formOf(wrong.Type))
		}
	}
	if err != nil {
		return fmt.Errorf("the arguments are not a valid JSON object (%w); nothing was done", err)
	}
	return nil
}

// holderOf names an argument with this value. Since Go 1.27, the error of a Number or a Flag gets no name.
func holderOf(value, arguments string) string {
	var all map[string]json.RawMessage
	_ = json.Unmarshal([]byte(arguments), &all) // what is no object has no arguments
	for name, held := range all {
		if string(held) == value {
			return name
		}
	}
	return ""
}

func formOf(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "an array"
	case reflect.Map, reflect.Struct:
		return "an object"
	default:
		return "a number"
	}
}

// Required is the error for an argument that the model left out.
func Required(name string) error { return fmt.Errorf("the argument %q is required", name) }

// A Number is a whole number, which models also write as 30.0 or "30".
type Number int

// UnmarshalJSON implements json.Unmarshaler.
func (n *Number) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	f, err := strconv.ParseFloat(strings.Trim(string(data), `"`), 64)
	if err != nil || math.IsNaN(f) {
		return &json.UnmarshalTypeError{Value: string(data), Type: reflect.TypeFor[Number]()}
	}
	*n = Number(math.Ceil(max(math.MinInt32, min(f, math.MaxInt32))))
	return nil
}

// A Flag is true or false, which models also write in quotes.
type Flag bool

// UnmarshalJSON implements json.Unmarshaler.
func (f *Flag) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	b, err := strconv.ParseBool(strings.Trim(string(data), `"`))
	if err != nil {
		return &json.UnmarshalTypeError{Value: string(data), Type: reflect.TypeFor[Flag]()}
	}
	*f = Flag(b)
	return nil
}
