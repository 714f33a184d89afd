package templates

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"sync"
	"text/template"
	"text/template/parse"
)

const (
	maxCachedSubjects = 1024
	maxSubjectItems   = 100
)

// subjectCache holds parsed subjects. It starts afresh when it is full, since every mail may bring its own.
type subjectCache struct {
	mu     sync.RWMutex
	parsed map[string]*program
}

func (c *subjectCache) parse(source string) (*program, error) {
	c.mu.RLock()
	parsed := c.parsed[source]
	c.mu.RUnlock()
	if parsed != nil {
		return parsed, nil
	}
	parsed, err := parseSubject(source)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.parsed == nil || len(c.parsed) >= maxCachedSubjects {
		c.parsed = map[string]*program{}
	}
	c.parsed[source] = parsed
	return parsed, nil
}

// parseSubject parses a template that any caller may write, so its time and memory are bounded.
func parseSubject(source string) (*program, error) {
	const name = "subject"
	if len(source) > MaxSubject {
		return nil, fmt.Errorf("the subject is longer than %d bytes", MaxSubject)
	}
	if !strings.Contains(source, "{{") {
		// Subjects that differ for every mail are mostly like this, and need no parser.
		return &program{name: name, shortcut: newStep(&parse.TextNode{Text: []byte(source)})}, nil
	}
	parsed, err := template.New(name).Option(failOnMissing).Funcs(functions()).Funcs(template.FuncMap{
		"shortList": shortList, "printf": boundedPrintf,
		"print": bounded(fmt.Sprint), "println": bounded(fmt.Sprintln), "html": bounded(template.HTMLEscaper),
		"js": bounded(template.JSEscaper), "urlquery": bounded(template.URLQueryEscaper),
	}).Parse(source)
	if err != nil {
		return nil, err
	}
	if err := boundLoops(parsed.Root, false); err != nil {
		return nil, err
	}
	return &program{name: name, execute: parsed.Execute, shortcut: newShortcut(parsed.Root)}, nil
}

// boundLoops refuses nested loops and calls, and pipes what each loop ranges over through shortList.
func boundLoops(list *parse.ListNode, inLoop bool) error {
	if list == nil {
		return nil
	}
	for _, node := range list.Nodes {
		var branch *parse.BranchNode
		loops := inLoop
		switch node := node.(type) {
		case *parse.TemplateNode:
			return errors.New("a subject cannot call a template")
		case *parse.IfNode:
			branch = &node.BranchNode
		case *parse.WithNode:
			branch = &node.BranchNode
		case *parse.RangeNode:
			if inLoop {
				return errors.New("a subject cannot have a range inside a range")
			}
			branch, loops = &node.BranchNode, true
			check := &parse.CommandNode{NodeType: parse.NodeCommand, Args: []parse.Node{parse.NewIdentifier("shortList")}}
			node.Pipe.Cmds = append(node.Pipe.Cmds, check)
		default:
			continue
		}
		if err := cmp.Or(boundLoops(branch.List, loops), boundLoops(branch.ElseList, inLoop)); err != nil {
			return err
		}
	}
	return nil
}

func shortList(items any) (any, error) {
	value := reflect.ValueOf(items)
	if (value.Kind() != reflect.Slice && value.Kind() != reflect.Map) || value.Len() > maxSubjectItems {
		return nil, fmt.Errorf("a subject can range only over a list of at most %d items", maxSubjectItems)
	}
	return items, nil
}

// bounded keeps a function that builds text from doubling it again and again.
func bounded(build func(...any) string) func(...any) (string, error) {
	return func(args ...any) (string, error) {
		size := 0
		for _, arg := range args {
			if size += len(fmt.Sprint(arg)); size > MaxSubject {
				return "", errTooLarge
			}
		}
		if text := build(args...); len(text) <= MaxSubject {
			return text, nil
		}
		return "", errTooLarge
	}
}

// costlyVerb matches a verb that pads by 100 or more, or that repeats an argument.
var costlyVerb = regexp.MustCompile(`%[-+# .\d]*(\d{3}|[*\[])`)

func boundedPrintf(format string, args ...any) (string, error) {
	if costlyVerb.MatchString(strings.ReplaceAll(format, "%%", "")) {
		return "", errors.New("in a subject, printf takes widths up to 99 and neither * nor [n]")
	}
	return bounded(func(args ...any) string { return fmt.Sprintf(format, args...) })(args...)
}
