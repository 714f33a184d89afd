package workload

import (
	"math/rand/v2"
	"strings"
)

// Newsletter returns an HTML and a text template in Korean. The HTML has about size bytes,
// and uses a comparison and a function, as plain substitution is the easy case.
func Newsletter(size int) (html, text string) {
	const words = `{{.name}}님이 주문하신 {{printf "%q" .item}}에 어울리는 이번 주 상품을 소개합니다. ` +
		`겨울을 맞아 산지에서 바로 올라온 제철 과일과 따뜻한 생활용품을 한자리에 모았습니다. ` +
		`수량이 한정되어 일찍 마감될 수 있으며, 자세한 조건은 각 상품의 안내에서 확인하실 수 있습니다. ` +
		`{{if ne .total "0"}}지난 결제 금액 {{.total}}원의 일부는 적립금으로 돌려드립니다.{{end}}`
	const section = `<p style="margin:16px 32px;font-size:15px;line-height:24px">` + words + "</p>\n"
	sections := max(1, size/len(section))
	return "<html><body>\n" + strings.Repeat(section, sections) + "</body></html>\n", strings.Repeat(words+"\n\n", sections)
}

// Invoice returns a file that no other call's equals, and that does not compress.
func Invoice(size int) Attachment {
	content := make([]byte, size)
	for i := range content {
		content[i] = byte(rand.Uint32())
	}
	return Attachment{Filename: "거래명세서.pdf", ContentType: "application/pdf", Content: content}
}
