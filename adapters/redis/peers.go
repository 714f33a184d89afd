package redis

import (
	"context"
	"encoding/json"

	"github.com/redis/go-redis/v9"

	"github.com/haru/haru/tasks/email"
)

// Peers carries invitations between workers. A task could not do that: it reaches
// one worker, as likely as not the one that sent it.
type Peers struct {
	client  redis.UniversalClient
	channel string
}

// NewPeers returns the Peers of one installation. Channels ignore the database number,
// so installation must tell apart the ones that share a Redis.
func NewPeers(client redis.UniversalClient, installation string) *Peers {
	return &Peers{client: client, channel: "haru:invitations:" + installation}
}

// Invite implements email.Peers.
func (p *Peers) Invite(ctx context.Context, invitation email.Invitation) error {
	payload, err := json.Marshal(invitation)
	if err != nil {
		return err
	}
	return p.client.Publish(ctx, p.channel, payload).Err()
}

// Listen hands over each invitation until ctx ends. It outlasts a restart of Redis.
func (p *Peers) Listen(ctx context.Context, accept func(email.Invitation)) {
	subscription := p.client.Subscribe(ctx, p.channel)
	context.AfterFunc(ctx, func() { _ = subscription.Close() })
	for message := range subscription.Channel() {
		var invitation email.Invitation
		if json.Unmarshal([]byte(message.Payload), &invitation) == nil {
			accept(invitation)
		}
	}
}
