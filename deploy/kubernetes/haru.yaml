public_url: https://haru.example.com # the Ingress of Service haru-public
transports:
  relay:
    smtp: smtp://haru:${SMTP_PASSWORD}@mail.example.com:587
senders:
  default:
    from: 하루 <no-reply@example.com>
    transport: relay
    rate: 50/s
    daily_limit: 5000
