//go:build postfix

// These tests need root and Debian's postfix, sasl2-bin and libsasl2-modules.

package smtp_test

import (
	"bytes"
	"context"
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/haru/haru/adapters/mime"
	"github.com/haru/haru/adapters/smtp"
	"github.com/haru/haru/internal/testenv"
	"github.com/haru/haru/internal/testfeed"
	"github.com/haru/haru/internal/testrelay"
	"github.com/haru/haru/tasks/email"
)

// postfixFiles describe an instance that has no SMTP client and so can only deliver to its own maildir.
var postfixFiles = map[string]string{
	"etc/main.cf": `compatibility_level = 3.6
queue_directory = DIR/queue
data_directory = DIR/data
maillog_file = DIR/log
maillog_file_prefixes = DIR
myhostname = relay.example.com
inet_interfaces = 127.0.0.1
inet_protocols = ipv4
mydestination =
mynetworks =
alias_maps =
default_transport = error
relay_transport = error
smtpd_peername_lookup = no
in_flow_delay = 0
message_size_limit = 1000000
virtual_mailbox_domains = example.com
virtual_mailbox_base = DIR/mail
virtual_mailbox_maps = regexp:DIR/etc/mailboxes
virtual_uid_maps = static:65534
virtual_gid_maps = static:65534
smtpd_tls_security_level = encrypt
smtpd_tls_chain_files = DIR/etc/server.pem
smtpd_sasl_auth_enable = yes
smtpd_sasl_local_domain = example.com
cyrus_sasl_config_path = DIR/etc/sasl
smtpd_relay_restrictions = reject_unauth_destination
smtpd_client_restrictions = permit_sasl_authenticated, reject
smtpd_sender_restrictions = check_sender_access inline:{bad@example.com=REJECT}
smtpd_helo_restrictions = reject_invalid_helo_hostname, reject_non_fqdn_helo_hostname
`,
	"etc/master.cf": `ADDR inet n - n - - smtpd
cleanup unix n - n - 0 cleanup
qmgr unix n - n 300 1 qmgr
tlsmgr unix - - n 1000? 1 tlsmgr
rewrite unix - - n - - trivial-rewrite
bounce unix - - n - 0 bounce
defer unix - - n - 0 bounce
trace unix - - n - 0 bounce
proxymap unix - - n - - proxymap
error unix - - n - - error
retry unix - - n - - error
virtual unix - n n - - virtual
anvil unix - - n - 1 anvil
postlog unix-dgram n - n - 1 postlogd
`,
	"etc/mailboxes":       "/^([0-9]+|하나)@example\\.com$/ box/\n",
	"etc/sasl/smtpd.conf": "pwcheck_method: auxprop\nauxprop_plugin: sasldb\nmech_list: PLAIN LOGIN\nsasldb_path: DIR/etc/sasldb\n",
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// startPostfix returns the instance's folder and address. Its user is haru with password secret.
func startPostfix(t *testing.T) (dir, addr string) {
	t.Helper()
	// Postfix's own users must be able to enter it, which t.TempDir does not allow.
	dir, err := os.MkdirTemp("", "haru-postfix") //nolint:usetesting // see above
	check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	run := func(name string, args ...string) {
		command := exec.CommandContext(context.WithoutCancel(t.Context()), name, args...)
		command.Stdin = strings.NewReader("secret")
		if out, err := command.CombinedOutput(); err != nil {
			log, _ := os.ReadFile(dir + "/log")
			t.Fatalf("%s: %v\n%s%s", command, err, out, log)
		}
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	addr = listener.Addr().String()
	certs, err := testrelay.NewCertificates()
	check(t, err)

	run("mkdir", "-p", dir+"/etc/sasl", dir+"/queue", dir+"/mail")
	for name, content := range postfixFiles {
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(strings.NewReplacer("DIR", dir, "ADDR", addr).Replace(content)), 0o600))
	}
	check(t, os.WriteFile(dir+"/etc/server.pem", append(certs.Key, certs.Cert...), 0o600))
	check(t, os.WriteFile(dir+"/ca.pem", certs.CA, 0o600))
	run("/usr/sbin/saslpasswd2", "-p", "-c", "-f", dir+"/etc/sasldb", "-u", "example.com", "haru")
	run("chmod", "-R", "a+rX", dir)
	run("chown", "65534", dir+"/mail")
	// Postfix waits for a settings file that has only just been written.
	run("touch", "-d", "1 minute ago", dir+"/etc/main.cf", dir+"/etc/master.cf")
	check(t, listener.Close())
	run("/usr/sbin/postfix", "-c", dir+"/etc", "start")
	t.Cleanup(func() { run("/usr/sbin/postfix", "-c", dir+"/etc", "stop") })
	return dir, addr
}

func TestPostfix(t *testing.T) {
	t.Parallel()
	dir, addr := startPostfix(t)
	as := func(user string) *smtp.Transport {
		return newTransport(t, smtp.Options{URL: "smtp://" + user + addr, CAFile: dir + "/ca.pem", TLS: smtp.TLSRequired})
	}
	if _, err := as("haru:wrong@").Connect(t.Context()); !errors.Is(err, email.ErrTransportRefused) || !strings.Contains(err.Error(), "535") {
		t.Errorf("a wrong password: %v", err)
	}
	if outcomes, _ := testfeed.Send(t.Context(), t, as(""), testfeed.Mails(1)...); testfeed.Verdicts(outcomes) != "X" {
		t.Errorf("without a login: %v", outcomes)
	}

	mails := testfeed.Mails(30)
	mails[1].To.Address = "nobody@example.com"
	mails[2].Text = ".\n..dots\n"
	mails[3].From.Address = "bad@example.com"
	mails[4].Attachments = []email.Attachment{{Filename: "영수증.pdf", Content: bytes.Repeat([]byte{0, 1, 254}, 100_000)}}
	mails[5].Text = strings.Repeat("too large ", 100_000)
	mails[6].To.Address = "하나@example.com"
	mails[7].To.Address = "kim@example.org"
	outcomes, err := testfeed.Send(t.Context(), t, as("haru:secret@"), mails...)
	if testfeed.Verdicts(outcomes) != "ABARARAR"+strings.Repeat("A", 22) || err != nil {
		t.Fatal(outcomes, err)
	}

	var files []string
	testenv.Eventually(t, "Postfix has delivered", func() bool {
		files, _ = filepath.Glob(dir + "/mail/box/new/*")
		return len(files) == 26
	})
	var delivered []byte
	for _, file := range files {
		content, err := os.ReadFile(file)
		check(t, err)
		delivered = append(delivered, content...)
	}
	for i, mail := range mails {
		wire, _ := mime.Append(nil, mail)
		if n := bytes.Count(delivered, bytes.ReplaceAll(wire, []byte("\r\n"), []byte("\n"))); (n == 1) != (outcomes[i].Verdict == email.Accepted) {
			t.Errorf("mail %d is there %d times after %v", i, n, outcomes[i])
		}
	}
	// The S and A of ESMTPSA in the Received header stand for TLS and AUTH.
	if n := bytes.Count(delivered, []byte("SMTPSA id")); n != len(files) {
		t.Errorf("%d mails came with TLS and AUTH", n)
	}
	if log, _ := os.ReadFile(dir + "/log"); bytes.Contains(log, []byte("improper command pipelining")) {
		t.Errorf("%s", log)
	}
}
