package dashboard

import (
	"net/http"
	"net/url"
	"strconv"

	"github.com/haru/haru/tasks/scheduling"
)

const pageSize = 50

// link adds pairs of name and value to a path as its query, leaving out the empty ones.
func link(path string, pairs ...string) string {
	query := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			query.Set(pairs[i], pairs[i+1])
		}
	}
	return (&url.URL{Path: path, RawQuery: query.Encode()}).String()
}

func schedulePath(id string) string { return "/schedules/" + url.PathEscape(id) }

// sameBut is the request's own address with one parameter changed.
func sameBut(r *http.Request, name, value string) string {
	query := r.URL.Query()
	query.Set(name, value)
	return r.URL.EscapedPath() + "?" + query.Encode()
}

// pager links to the pages beside this one. A link is empty where there is none.
type pager struct {
	Previous, Next string
}

func pageOf(r *http.Request) scheduling.Page {
	number, _ := strconv.Atoi(r.FormValue("page"))
	return scheduling.Page{Number: min(max(number, 1), 1_000_000), Size: pageSize}
}

func pagerOf(r *http.Request, total int) (p pager) {
	number := pageOf(r).Number
	if number > 1 {
		p.Previous = sameBut(r, "page", strconv.Itoa(number-1))
	}
	if number*pageSize < total {
		p.Next = sameBut(r, "page", strconv.Itoa(number+1))
	}
	return p
}

func offsetOf(r *http.Request) int { return (pageOf(r).Number - 1) * pageSize }

func firstOf[T any](items []T, n int) []T { return items[:min(n, len(items))] }
