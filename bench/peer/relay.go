package main

import (
	"context"
	"errors"
	"net/netip"
	"strconv"

	gomail "github.com/wneessen/go-mail"
	"github.com/wneessen/go-mail/smtp"
)

// relay is a pool of SMTP connections that stay open.
type relay struct {
	client *gomail.Client
	// idle has an item for each connection that is not in use; nil for one yet to be dialled.
	idle chan *smtp.Client
}

func newRelay(addr, connections string) (*relay, error) {
	at, addrErr := netip.ParseAddrPort(addr)
	size, sizeErr := strconv.Atoi(connections)
	if err := errors.Join(addrErr, sizeErr); err != nil {
		return nil, err
	}
	// NOOP before and RSET after each mail would add two round trips.
	client, err := gomail.NewClient(at.Addr().String(), gomail.WithPort(int(at.Port())),
		gomail.WithTLSPolicy(gomail.NoTLS), gomail.WithoutNoop(), gomail.WithoutRset())
	r := &relay{client, make(chan *smtp.Client, size)}
	for range size {
		r.idle <- nil
	}
	return r, err
}

func (r *relay) send(ctx context.Context, message *gomail.Msg) (err error) {
	conn := <-r.idle
	defer func() { r.idle <- conn }()
	if conn == nil {
		if conn, err = r.client.DialToSMTPClientWithContext(ctx); err != nil {
			return err
		}
	}
	return r.client.SendWithSMTPClient(conn, message)
}
