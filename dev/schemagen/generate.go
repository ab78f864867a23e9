package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"go/ast"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

type object = map[string]any

func generate(dir string) ([]byte, error) {
	types, err := parse(dir)
	if err != nil {
		return nil, err
	}
	// One definition a line keeps the file small and its diffs local.
	var out bytes.Buffer
	out.WriteString(`{"$schema": "https://json-schema.org/draft/2020-12/schema", "$defs": {`)
	for i, name := range slices.Sorted(maps.Keys(types)) {
		schema, err := types.define(types[name])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		line, err := json.Marshal(schema)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		if i > 0 {
			out.WriteByte(',')
		}
		fmt.Fprintf(&out, "\n%q: %s", name, line)
	}
	out.WriteString("\n}}\n")
	return out.Bytes(), nil
}

func (s source) define(d *declared) (object, error) {
	schema := s.shape(d.expr)
	schema["description"] = d.doc
	if d.values != nil {
		schema["enum"] = d.values
	}
	var rules []any
	for _, directive := range d.directives {
		words := strings.Fields(directive.Args)
		switch directive.Name {
		case "with":
			var extra object
			if err := json.Unmarshal([]byte(directive.Args), &extra); err != nil {
				return nil, err
			}
			if schema["type"] == "object" {
				rules = append(rules, extra)
			} else {
				maps.Copy(schema, extra)
			}
		case "when":
			rules = append(rules, when(words))
		case "dispatch":
			rules = append(rules, s.dispatch(words[0], words[1])...)
		}
	}
	if rules != nil {
		schema["allOf"] = rules
	}
	return schema, nil
}

func (s source) shape(expr ast.Expr) object {
	switch expr := expr.(type) {
	case *ast.StarExpr:
		return s.shape(expr.X)
	case *ast.SelectorExpr: // jsontext.Value
		return object{"type": "object"}
	case *ast.MapType:
		return object{"type": "object", "additionalProperties": s.shape(expr.Value)}
	case *ast.ArrayType:
		if element, ok := expr.Elt.(*ast.Ident); ok && element.Name == "byte" {
			return object{"type": "string", "contentEncoding": "base64"}
		}
		return object{"type": "array", "items": s.shape(expr.Elt), "maxItems": 1024}
	case *ast.StructType:
		properties := object{}
		required := []string{}
		s.fields(expr, properties, &required)
		return object{"type": "object", "additionalProperties": false, "properties": properties, "required": required}
	}
	name := expr.(*ast.Ident).Name
	if basic, ok := basics[name]; ok {
		return object{"type": basic}
	}
	return object{"$ref": "#/$defs/" + name}
}

var basics = map[string]string{
	"string":  "string",
	"bool":    "boolean",
	"float64": "number",
	"int":     "integer",
	"int64":   "integer",
	"uint32":  "integer",
}

func (s source) fields(of *ast.StructType, properties object, required *[]string) {
	for _, field := range of.Fields.List {
		if field.Names == nil {
			s.fields(s[field.Type.(*ast.Ident).Name].expr.(*ast.StructType), properties, required)
			continue
		}
		literal, _ := strconv.Unquote(field.Tag.Value) // the parser has accepted it as a string
		tag := reflect.StructTag(literal)
		name, optional := strings.CutSuffix(tag.Get("json"), ",omitzero")
		if name == "-" {
			continue
		}
		schema := s.shape(field.Type)
		for pair := range strings.SplitSeq(tag.Get("schema"), ",") {
			if keyword, value, ok := strings.Cut(pair, "="); keyword == "pattern" {
				schema[keyword] = value
			} else if ok {
				schema[keyword] = json.RawMessage(value)
			}
		}
		if !optional {
			*required = append(*required, name)
			if _, nullable := field.Type.(*ast.StarExpr); nullable {
				// Unlike anyOf, this form reports only the faults of the value itself.
				schema = object{"if": object{"type": "null"}, "else": schema}
			}
		}
		if field.Doc != nil {
			schema["description"] = prose(field.Doc)
		}
		properties[name] = schema
	}
}

func when(words []string) object {
	field, values, _ := strings.Cut(words[0], "=") // without it, the rule selects no value and its cases fail
	properties := object{}
	required := []string{}
	mode := ""
	for _, word := range words[1:] {
		switch {
		case word == "set" || word == "unset":
			mode = word
		case mode == "set":
			properties[word] = object{"not": object{"type": "null"}}
			required = append(required, word)
		default:
			properties[word] = object{"type": "null"}
		}
	}
	return object{
		"if":   selects(field, strings.Split(values, "|")),
		"then": object{"properties": properties, "required": required},
	}
}

func (s source) dispatch(selector, field string) (rules []any) {
	for _, name := range slices.Sorted(maps.Keys(s)) {
		for _, directive := range s[name].directives {
			if directive.Name == field {
				rules = append(rules, object{
					"if":   selects(selector, strings.Fields(directive.Args)),
					"then": object{"properties": object{field: object{"$ref": "#/$defs/" + name}}},
				})
			}
		}
	}
	return rules
}

func selects(field string, words []string) object {
	values := make([]any, len(words))
	for i, word := range words {
		values[i] = word
		if word == "true" {
			values[i] = true
		}
	}
	return object{"properties": object{field: object{"enum": values}}, "required": []string{field}}
}
