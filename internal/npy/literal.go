package npy

import (
	"fmt"
	"strconv"
	"strings"
)

// A literal is a value in Python's syntax, of the few kinds that a header holds.
type literal struct {
	kind   literalKind
	text   string // of a bool, or of a string, with its escapes as they are
	number int
	items  []literal // in a dictionary, keys and values by turns
}

type literalKind uint8

const (
	stringLiteral literalKind = iota
	intLiteral
	boolLiteral
	tupleLiteral
	listLiteral
	dictLiteral
)

// get returns a dictionary's value for a key, or nil.
func (l *literal) get(key string) *literal {
	for i := 0; l.kind == dictLiteral && i < len(l.items); i += 2 {
		if k := &l.items[i]; k.kind == stringLiteral && k.text == key {
			return &l.items[i+1]
		}
	}
	return nil
}

// maxDepth bounds the nesting of a literal, and so the parser's stack.
const maxDepth = 64

// A parser stops at its first error, after which it has no text left.
type parser struct {
	rest string
	err  error
}

func parseLiteral(text string) (literal, error) {
	p := parser{rest: text}
	l := p.value(0)
	if p.skipSpace(); p.rest != "" {
		p.expected("the end")
	}
	return l, p.err
}

func (p *parser) expected(what string) {
	if p.err == nil {
		p.err = fmt.Errorf("expected %s, but found %.20q", what, strings.TrimSpace(p.rest))
	}
	p.rest = ""
}

func (p *parser) skipSpace() { p.rest = strings.TrimLeft(p.rest, " \t\r\n") }

// take consumes a token if it comes next.
func (p *parser) take(token string) (found bool) {
	p.skipSpace()
	p.rest, found = strings.CutPrefix(p.rest, token)
	return found
}

func (p *parser) value(depth int) literal {
	switch {
	case depth > maxDepth:
		p.expected("less nesting")
		return literal{}
	case p.take("{"):
		return p.collection(dictLiteral, "}", depth+1)
	case p.take("["):
		return p.collection(listLiteral, "]", depth+1)
	case p.take("("):
		return p.collection(tupleLiteral, ")", depth+1)
	case p.take("True"):
		return literal{kind: boolLiteral, text: "True"}
	case p.take("False"):
		return literal{kind: boolLiteral, text: "False"}
	case p.take("'"), p.take("u'"): // Python 2 marks Unicode
		return p.quoted('\'')
	case p.take(`"`), p.take(`u"`):
		return p.quoted('"')
	default:
		return p.integer()
	}
}

func (p *parser) collection(kind literalKind, closer string, depth int) literal {
	l := literal{kind: kind}
	for p.err == nil && !p.take(closer) {
		l.items = append(l.items, p.value(depth))
		if kind == dictLiteral {
			if !p.take(":") {
				p.expected("a colon")
			}
			l.items = append(l.items, p.value(depth))
		}
		if p.take(",") {
			continue
		}
		if !p.take(closer) {
			p.expected("a comma or " + closer)
		}
		if kind == tupleLiteral && len(l.items) == 1 {
			return l.items[0] // it takes a comma to make a tuple
		}
		break
	}
	return l
}

func (p *parser) quoted(quote byte) (l literal) {
	for i := 0; i < len(p.rest); i++ {
		switch p.rest[i] {
		case '\\':
			i++
		case quote:
			l.text, p.rest = p.rest[:i], p.rest[i+1:]
			return l
		}
	}
	p.expected("a string that ends")
	return l
}

func (p *parser) integer() literal {
	after := strings.TrimLeft(p.rest, "-0123456789")
	n, err := strconv.Atoi(p.rest[:len(p.rest)-len(after)])
	if err != nil {
		p.expected("a string, a bool, a collection or an integer of 64 bits")
		return literal{}
	}
	p.rest = strings.TrimPrefix(after, "L") // Python 2 marks a long
	return literal{kind: intLiteral, number: n}
}
