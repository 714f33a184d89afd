package slack

import "strings"

// maxSection is Slack's limit on one section's text. It counts characters; bytes are on the safe side.
const maxSection = 3000

// message shows its text in plain_text blocks, where Slack finds neither markup
// nor bare URLs. Text is for notifications, and for other chats that take Slack's format.
type message struct {
	Text     string    `json:"text"`
	Markdown bool      `json:"mrkdwn"`
	Blocks   []section `json:"blocks"`
}

type section struct {
	Type string    `json:"type"`
	Text plainText `json:"text"`
}

type plainText struct {
	Type  string `json:"type"`
	Text  string `json:"text"`
	Emoji bool   `json:"emoji"`
}

// Mentions and links are written in angle brackets, so these three are all that Slack needs escaped.
var escaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

func newMessage(text string) message {
	m := message{Text: escaper.Replace(text)}
	var part strings.Builder
	flush := func() {
		m.Blocks = append(m.Blocks, section{Type: "section", Text: plainText{Type: "plain_text", Text: part.String()}})
		part.Reset()
	}
	for _, r := range text {
		escaped := escaper.Replace(string(r))
		if part.Len()+len(escaped) > maxSection {
			flush()
		}
		part.WriteString(escaped)
	}
	flush()
	return m
}
