# Every setting. ${IN_A_COMMENT} is not a variable.
timezone: Asia/Tokyo
public_url: https://haru.example.com/
transports:
  relay:
    smtp: smtp://user:${SMTP_PASSWORD}@mail.example.com:587  # the office relay
    tls: off
    timeout: 45s
    rate: 100/s
    daily_limit: 100000
    reserve: 2000
  grid:
    sendgrid: {api_key: "${SENDGRID_API_KEY}", webhook_key: 0123}
    connections: 2
senders:
  default: &shop
    from: 하루 <no-reply@example.com>
    transport: relay
    rate: 50/s
    daily_limit: 5000
    concurrency: 4
  news:
    calendar: OFFICE
    <<: *shop
    transport: grid
    subject_prefix: "(광고) "
calendars:
  office:
    country: KR
    timezone: Asia/Seoul
    workdays: [mon, tue, wed, thu, fri]
    resume_at: "09:00"
    hours: 09:00-18:00
    closed: [2027-08-02]
    open: []
alerts:
  slack_webhook: ${SLACK_WEBHOOK}
  email: [ops@example.com]
