# The settings of `haru dev`. Edit them and start it again; templates need no restart.
# `haru dev` sets the DEV_ variables, and `haru env` prints them.
timezone: Asia/Seoul
public_url: ${DEV_PUBLIC_URL}

transports:
  inbox:
    smtp: ${DEV_INBOX_URL} # delivers nothing: each mail becomes a file in the folder inbox

senders:
  default:
    from: 하루 <no-reply@example.com>
    transport: inbox
    calendar: KR # no business mail on weekends and Korean holidays; none is always open
    rate: 50/s
    daily_limit: 5000
    concurrency: 4
