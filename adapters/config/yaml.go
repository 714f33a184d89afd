package config

import (
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
)

// node is a YAML value that remembers its line. A scalar stays the text that was written,
// so that a key such as 0123 is not read as a number. With text, items and fields all unset it is null.
type node struct {
	line   int
	text   *string
	items  []node
	fields map[string]node
}

func (n node) isNull() bool { return n.text == nil && n.items == nil && n.fields == nil }

// parseYAML's errors begin with the line number.
func parseYAML(source []byte) (node, error) {
	file, err := parser.ParseBytes(source, 0)
	if err != nil {
		// The library's own text quotes the lines around the mistake, which may hold a secret.
		line, message := 1, "it cannot be parsed"
		if syntax, ok := errors.AsType[yaml.Error](err); ok && syntax.GetToken() != nil {
			line, message = syntax.GetToken().Position.Line, syntax.GetMessage()
		}
		return node{}, fmt.Errorf(`%d: not valid YAML: %s; indent with spaces, and quote a value that has ": " in it or stands in { } or [ ]`, line, message)
	}
	root := node{line: 1}
	for _, doc := range file.Docs {
		if _, isDirective := doc.Body.(*ast.DirectiveNode); isDirective || doc.Body == nil {
			continue
		}
		if !root.isNull() {
			return node{}, fmt.Errorf("%d: a second YAML document begins; remove the --- before it", lineOf(doc.Body))
		}
		if root, err = (anchors{}).convert(doc.Body); err != nil {
			return node{}, err
		}
	}
	return root, nil
}

func lineOf(n ast.Node) int { return n.GetToken().Position.Line }

// anchors get their value only once it is complete, so no node can contain itself.
type anchors map[string]node

func (a anchors) convert(source ast.Node) (node, error) {
	n := node{line: lineOf(source)}
	switch source := source.(type) {
	case *ast.NullNode:
	case *ast.StringNode:
		n.text = &source.Value
	case *ast.LiteralNode:
		n.text = new(strings.TrimSpace(source.Value.Value))
	case *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode, *ast.InfinityNode, *ast.NanNode:
		n.text = &source.GetToken().Value
	case *ast.AnchorNode:
		value, err := a.convert(source.Value)
		a[source.Name.GetToken().Value] = value
		return value, err
	case *ast.AliasNode:
		value, ok := a[source.Value.GetToken().Value]
		if !ok {
			return n, fmt.Errorf("%d: * refers to an anchor that is not defined above; quote a value that begins with *", n.line)
		}
		return value, nil
	case *ast.SequenceNode:
		n.items = []node{}
		for _, item := range source.Values {
			value, err := a.convert(item)
			if err != nil {
				return n, err
			}
			n.items = append(n.items, value)
		}
	case *ast.MappingNode:
		return a.convertMapping(source)
	default:
		return n, fmt.Errorf("%d: YAML tags are not supported; quote a value that begins with !", n.line)
	}
	return n, nil
}

func (a anchors) convertMapping(source *ast.MappingNode) (node, error) {
	n := node{line: lineOf(source), fields: map[string]node{}}
	for _, pair := range source.Values {
		value, err := a.convert(pair.Value)
		if err != nil {
			return n, err
		}
		value.line = lineOf(pair.Key)
		switch {
		case !pair.Key.IsMergeKey():
			n.fields[pair.Key.GetToken().Value] = value
		case value.fields == nil:
			return n, fmt.Errorf("%d: << takes one mapping, as in <<: *defaults", value.line)
		default:
			merged := maps.Clone(value.fields)
			maps.Copy(merged, n.fields)
			n.fields = merged
		}
	}
	return n, nil
}
