// Package workload makes the mail that every system sends.
package workload

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strconv"
)

// What all mails share.
const (
	FromName    = "하루"
	FromAddress = "no-reply@example.com"
	Subject     = "{{.name}}님, 주문 {{.order}}의 배송이 시작되었습니다"
	Template    = "shipped"
)

// HTML is the source of Template.
//
//go:embed shipped.html
var HTML string

// Mail is a message in haru's form. The peers take the same JSON.
type Mail struct {
	Key         string       `json:"key"`
	To          string       `json:"to"`
	Subject     string       `json:"subject"`
	Template    string       `json:"template"`
	Data        Data         `json:"data"`
	Sender      string       `json:"sender,omitempty"`
	Attachments []Attachment `json:"attachments,omitempty"`
}

// Data personalises a mail.
type Data struct {
	Name  string `json:"name"`
	Order string `json:"order"`
	Item  string `json:"item"`
	Total string `json:"total"`
}

// Attachment is a file.
type Attachment struct {
	Filename    string `json:"filename"`
	ContentType string `json:"content_type"`
	Content     []byte `json:"content"`
}

// Mails returns count mails, numbered from first. Keys and addresses come in no order, as real ones
// do, so that they land all over an index. Mails with different numbers share neither.
func Mails(first, count int) []Mail {
	random := rand.New(rand.NewPCG(uint64(first), 0))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	mails := make([]Mail, count)
	for i := range mails {
		// An odd factor shuffles the numbers and repeats none.
		unique := uint32(first+i) * 2654435761
		mails[i] = Mail{
			Key: fmt.Sprintf("%08x-%04x-%04x-%04x-%012x", unique,
				random.IntN(1<<16), random.IntN(1<<16), random.IntN(1<<16), random.Int64N(1<<48)),
			To: pick("kim", "lee", "park", "choi", "jung", "kang", "cho", "yoon", "seo", "han") + "." +
				strconv.FormatUint(uint64(unique), 36) + "@" + pick("example.com", "example.net", "mail.example.org", "corp.example"),
			Subject: Subject, Template: Template,
			Data: Data{
				Name:  pick("김", "이", "박", "최", "정", "강") + pick("하", "서", "민", "지", "도") + pick("나", "준", "윤", "우", "현"),
				Order: strconv.Itoa(10_000_000 + random.IntN(90_000_000)),
				Item:  pick("무선 키보드", "보온 텀블러 500ml", "면 티셔츠 & 양말", "제주 감귤 5kg"),
				Total: fmt.Sprintf("%d,%d00", 1+random.IntN(300), random.IntN(10)),
			},
		}
	}
	return mails
}

// JSON encodes a value that has nothing but plain data in it, and so cannot fail.
func JSON(value any) []byte {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return encoded
}
