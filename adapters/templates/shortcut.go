package templates

import (
	"encoding/json"
	"strings"
	"text/template/parse"
)

// shortcut runs the commonest kind of template, text with {{.name}} and
// {{if .name}}, without the reflection that is most of a mail's cost. It gives
// up on whatever it is not sure of, and the template then runs the usual way.
type shortcut func(out *output, data map[string]any) (done bool)

func giveUp(*output, map[string]any) bool { return false }

// newShortcut takes a tree to which html/template, if it is HTML, has added its escapers.
func newShortcut(list *parse.ListNode) shortcut {
	var steps []shortcut
	if list != nil {
		for _, node := range list.Nodes {
			steps = append(steps, newStep(node))
		}
	}
	return func(out *output, data map[string]any) bool {
		for _, step := range steps {
			if !step(out, data) {
				return false
			}
		}
		return true
	}
}

func newStep(node parse.Node) shortcut {
	switch node := node.(type) {
	case *parse.TextNode:
		return func(out *output, _ map[string]any) bool {
			_, err := out.Write(node.Text)
			return err == nil
		}
	case *parse.ActionNode:
		if field, escapers, simple := splitPipe(node.Pipe); simple {
			return printStep(field, escapers)
		}
	case *parse.IfNode:
		if field, escapers, simple := splitPipe(node.Pipe); simple && len(escapers) == 0 {
			return ifStep(field, newShortcut(node.List), newShortcut(node.ElseList))
		}
	}
	return giveUp
}

func printStep(field string, escapers []escaper) shortcut {
	return func(out *output, data map[string]any) bool {
		text, sure := data[field].(string)
		if number, isNumber := data[field].(json.Number); isNumber {
			text, sure = string(number), true
		}
		for i := 0; sure && i < len(escapers); i++ {
			text, sure = escapers[i](text)
		}
		if !sure || len(out.bytes)+len(text) > out.limit {
			return false
		}
		out.bytes = append(out.bytes, text...)
		return true
	}
}

func ifStep(field string, then, otherwise shortcut) shortcut {
	return func(out *output, data map[string]any) bool {
		switch value := data[field]; value.(type) {
		case string, bool:
			if value == "" || value == false {
				return otherwise(out, data)
			}
			return then(out, data)
		}
		return false
	}
}

// splitPipe takes apart a pipeline of one top-level field and known escapers.
func splitPipe(pipe *parse.PipeNode) (field string, escapers []escaper, simple bool) {
	first, isField := pipe.Cmds[0].Args[0].(*parse.FieldNode)
	if !isField || len(first.Ident) > 1 || len(pipe.Cmds[0].Args) > 1 || len(pipe.Decl) > 0 {
		return "", nil, false
	}
	for _, command := range pipe.Cmds[1:] {
		escape := knownEscaper(command.String())
		if escape == nil {
			return "", nil, false
		}
		escapers = append(escapers, escape)
	}
	return first.Ident[0], escapers, true
}

// escaper gives what its namesake in html/template would, if it is sure.
type escaper func(text string) (escaped string, sure bool)

var htmlEscapes = strings.NewReplacer("\x00", "\uFFFD", `"`, "&#34;", "&", "&amp;", "'", "&#39;", "+", "&#43;", "<", "&lt;", ">", "&gt;")

func knownEscaper(name string) escaper {
	switch name {
	case "_html_template_htmlescaper", "_html_template_attrescaper", "_html_template_rcdataescaper":
		return func(text string) (string, bool) { return htmlEscapes.Replace(text), true }
	case "_html_template_urlfilter":
		return func(text string) (string, bool) { return text, strings.HasPrefix(text, "https://") }
	case "_html_template_urlnormalizer":
		return unchangedIfOnly("-._~/:?&=#@")
	case "_html_template_urlescaper":
		return unchangedIfOnly("-._~")
	}
	return nil
}

// unchangedIfOnly is sure of text made of ASCII letters, digits and these marks.
func unchangedIfOnly(marks string) escaper {
	allowed := marks + "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	return func(text string) (string, bool) { return text, strings.TrimLeft(text, allowed) == "" }
}
