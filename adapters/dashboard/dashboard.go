// Package dashboard serves the operator's pages: server-rendered, embedded, and behind the admin token.
package dashboard
