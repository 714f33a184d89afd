// Package inbox is the SMTP server of haru dev. It delivers nothing and saves each mail as a file.
package inbox

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"mime"
	"net"
	"net/mail"
	"os"
	"strings"
	"time"
	"unicode"

	"github.com/emersion/go-smtp"
)

const maxMail = 50 << 20

// Options configure an Inbox.
type Options struct {
	// Dir gets one .eml file a mail. It is made if it is missing.
	Dir string
	// Port is on 127.0.0.1; 0 picks a free one.
	Port int
	// OnMail, if set, is told of each saved mail. Connections call it concurrently.
	OnMail func(Mail)
}

// Mail is a saved mail.
type Mail struct {
	To, Subject string
	// File is the path of the .eml file.
	File string
}

// Inbox is a running server.
type Inbox struct {
	server   *smtp.Server
	listener net.Listener
}

// Start listens on loopback and serves until Close.
func Start(options Options) (*Inbox, error) {
	if err := os.MkdirAll(options.Dir, 0o700); err != nil {
		return nil, fmt.Errorf("make the inbox folder: %w", err)
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: options.Port})
	if err != nil {
		return nil, fmt.Errorf("start the inbox: %w", err)
	}
	server := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) {
		return &session{options: options}, nil
	}))
	server.Domain = "localhost"
	server.MaxMessageBytes = maxMail
	server.EnableSMTPUTF8 = true
	server.ReadTimeout, server.WriteTimeout = 10*time.Minute, time.Minute
	go func() { _ = server.Serve(listener) }() // it ends with Close
	return &Inbox{server: server, listener: listener}, nil
}

// URL is the inbox as a transport's settings name it.
func (i *Inbox) URL() string { return "smtp://" + i.listener.Addr().String() }

// Close stops the server and drops its connections.
func (i *Inbox) Close() {
	_ = i.server.Close()
	_ = i.listener.Close() // Serve may not have taken it over yet
}

type session struct {
	options    Options
	recipients []string
}

func (s *session) Mail(string, *smtp.MailOptions) error { return nil }
func (s *session) Reset()                               { s.recipients = nil }
func (s *session) Logout() error                        { return nil }

func (s *session) Rcpt(to string, _ *smtp.RcptOptions) error {
	s.recipients = append(s.recipients, to)
	return nil
}

func (s *session) Data(r io.Reader) error {
	content, err := io.ReadAll(r)
	if err != nil {
		return err
	}
	file, err := save(s.options.Dir, content)
	if err != nil {
		return &smtp.SMTPError{Code: 451, EnhancedCode: smtp.EnhancedCode{4, 3, 0}, Message: err.Error()}
	}
	if s.options.OnMail != nil {
		for _, to := range s.recipients {
			s.options.OnMail(Mail{To: to, Subject: subject(content), File: file})
		}
	}
	return nil
}

// save names files so that they sort by arrival.
func save(dir string, content []byte) (string, error) {
	file, err := os.CreateTemp(dir, time.Now().UTC().Format("20060102-150405.000000")+"-*.eml")
	if err != nil {
		return "", err
	}
	_, err = file.Write(content)
	return file.Name(), errors.Join(err, file.Close())
}

// subject is decoded and safe to print: a control character could drive a terminal.
func subject(content []byte) string {
	message, err := mail.ReadMessage(bytes.NewReader(content))
	if err != nil {
		return ""
	}
	text := message.Header.Get("Subject")
	if decoded, err := new(mime.WordDecoder).DecodeHeader(text); err == nil {
		text = decoded
	}
	return strings.Join(strings.FieldsFunc(text, unicode.IsControl), " ")
}
