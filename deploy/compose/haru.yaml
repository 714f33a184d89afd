public_url: http://127.0.0.1:8082 # the scheduler's HARU_PUBLIC_ADDR
transports:
  mailpit:
    smtp: smtp://mailpit:1025
    tls: off # Mailpit is on the private network. Remove this line for a real relay.
senders:
  default:
    from: 하루 <no-reply@example.com>
    transport: mailpit
    calendar: KR
    rate: 50/s
    daily_limit: 5000
