-- +goose Up

-- One row of facts that all pods share.
CREATE TABLE haru.mail_state (
    only_row      boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    -- Signs Message-IDs and unsubscribe links.
    secret        text NOT NULL,
    -- Grows whenever something changes that may free held mail.
    epoch         bigint NOT NULL DEFAULT 1,
    -- Content of mail that finished before this moment is cleared.
    cleared_until timestamptz NOT NULL DEFAULT 'epoch'
);
INSERT INTO haru.mail_state (secret) VALUES (gen_random_uuid()::text || gen_random_uuid()::text);

CREATE TABLE haru.sweeps (
    only_row     boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    last_at      timestamptz NOT NULL,
    -- Since when sweeps have come without a gap, which shows that workers could renew their leases.
    steady_since timestamptz NOT NULL
);
INSERT INTO haru.sweeps (last_at, steady_since) VALUES ('epoch', 'epoch');

CREATE TABLE haru.lanes (
    id          integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    sender      text COLLATE "C" NOT NULL,
    class       text NOT NULL,
    calendar    text NOT NULL,
    rank        integer NOT NULL,
    transport   text NOT NULL,
    -- Mail that is queued or being sent.
    waiting     bigint NOT NULL DEFAULT 0,
    -- No unclaimed mail lies before this point, so scans skip the dead rows there.
    head_due    timestamptz,
    head_id     bigint NOT NULL DEFAULT 0,
    -- Only the task of the current generation may take a turn.
    generation  bigint NOT NULL DEFAULT 0,
    -- NULL when idle. While running, the moment after which the turn counts as lost.
    wake_at     timestamptz,
    has_task    boolean NOT NULL DEFAULT false,
    -- Tasks since the last turn. If there is one already, a new task replaces it in the queue.
    untaken     bigint NOT NULL DEFAULT 0,
    running     boolean NOT NULL DEFAULT false,
    hold_kind   text NOT NULL DEFAULT '',
    hold_reason text NOT NULL DEFAULT '',
    hold_until  timestamptz,
    -- The settings and epoch under which the hold was decided.
    hold_stamp  text NOT NULL DEFAULT '',
    UNIQUE (sender, class, calendar)
) WITH (fillfactor = 30);
CREATE INDEX lanes_by_transport ON haru.lanes (transport, rank);

-- What was accepted. Written once; what changes is in the narrow table haru.deliveries.
CREATE SEQUENCE haru.mail_ids;
CREATE TABLE haru.mail (
    id             bigint PRIMARY KEY,
    created_at     timestamptz NOT NULL,
    send_at        timestamptz,
    expires_at     timestamptz,
    -- Tells a repeat from other content under the same key.
    fingerprint    bigint NOT NULL,
    body_id        bigint,
    -- lane_id and sender are NULL for a refused message, whose key therefore blocks nothing.
    lane_id        integer,
    resend_unknown boolean NOT NULL,
    sender         text COLLATE "C",
    key            text COLLATE "C",
    recipient      text COLLATE "C" NOT NULL,
    display_name   text NOT NULL,
    guard_schedule text NOT NULL,
    guard_subject  text NOT NULL,
    -- JSON. NULL when it is in haru.bodies or has been cleared.
    content        text
) WITH (toast_tuple_target = 8160);
CREATE UNIQUE INDEX mail_key ON haru.mail (key, lower(recipient), sender) WHERE key IS NOT NULL;
CREATE INDEX mail_recipient ON haru.mail (lower(recipient));
CREATE INDEX mail_body ON haru.mail (body_id) WHERE body_id IS NOT NULL;

-- Large content, stored once for all recipients of a message.
CREATE TABLE haru.bodies (
    id      bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    content text NOT NULL
);
ALTER TABLE haru.bodies ALTER content SET STORAGE EXTERNAL;

-- A claim changes no indexed column and finds room on its page, so it writes to no index.
CREATE TABLE haru.deliveries (
    id            bigint PRIMARY KEY,
    due_at        timestamptz NOT NULL,
    finished_at   timestamptz,
    -- The token of the lease that holds the mail, or 0. It stays on mail whose
    -- worker was taken for dead, so that the worker can still report.
    claim         bigint NOT NULL DEFAULT 0,
    lane_id       integer,
    charged_day   date NOT NULL DEFAULT 'epoch',
    attempts      smallint NOT NULL DEFAULT 0,
    interruptions smallint NOT NULL DEFAULT 0,
    may_resend    boolean NOT NULL DEFAULT false,
    alerted       boolean NOT NULL DEFAULT false,
    status        text COLLATE "C" NOT NULL DEFAULT 'queued',
    reason        text NOT NULL DEFAULT ''
) WITH (fillfactor = 45, autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 50000);
CREATE INDEX deliveries_queue ON haru.deliveries (lane_id, due_at, id) WHERE status = 'queued';
CREATE INDEX deliveries_unsent ON haru.deliveries (status, id) WHERE status <> 'queued' AND status <> 'sent';
CREATE INDEX deliveries_unalerted ON haru.deliveries (id) WHERE status = 'unknown' AND NOT alerted;
CREATE INDEX deliveries_finished ON haru.deliveries (finished_at) WHERE finished_at IS NOT NULL;

-- What happened to a mail besides being accepted and sent.
CREATE TABLE haru.mail_events (
    id      bigint GENERATED ALWAYS AS IDENTITY,
    mail_id bigint NOT NULL,
    at      timestamptz NOT NULL,
    text    text NOT NULL,
    PRIMARY KEY (mail_id, id)
);

-- One lease per worker and transport covers all of its claims.
CREATE TABLE haru.leases (
    token      bigint PRIMARY KEY,
    transport  text NOT NULL,
    worker     text NOT NULL,
    expires_at timestamptz NOT NULL
);

CREATE TABLE haru.daily_counts (
    day           date NOT NULL,
    scope         text NOT NULL CHECK (scope IN ('sender', 'transport')),
    name          text NOT NULL,
    ordinary      bigint NOT NULL DEFAULT 0,
    transactional bigint NOT NULL DEFAULT 0,
    -- A lane is held by this count, so a credit must wake it.
    exhausted     boolean NOT NULL DEFAULT false,
    PRIMARY KEY (day, scope, name)
) WITH (fillfactor = 30);

CREATE TABLE haru.hourly_counts (
    hour      timestamptz NOT NULL,
    transport text NOT NULL,
    sent      bigint NOT NULL,
    failed    bigint NOT NULL,
    PRIMARY KEY (hour, transport)
) WITH (fillfactor = 30);

-- Keyed by digest, so that an opt-out outlives the erasure of its address.
CREATE TABLE haru.suppressions (
    digest     bytea NOT NULL,
    cause      text NOT NULL CHECK (cause IN ('hard_bounce', 'complaint', 'unsubscribe', 'manual')),
    address    text COLLATE "C",
    detail     text NOT NULL,
    created_at timestamptz NOT NULL,
    PRIMARY KEY (digest, cause)
);
CREATE INDEX suppressions_newest ON haru.suppressions (created_at, digest);

CREATE TABLE haru.calendar_days (
    calendar text NOT NULL,
    day      date NOT NULL,
    open     boolean NOT NULL,
    note     text NOT NULL,
    PRIMARY KEY (calendar, day)
);

CREATE TABLE haru.sender_pauses (
    sender            text PRIMARY KEY,
    transactional_too boolean NOT NULL,
    since             timestamptz NOT NULL
);

-- Payloads from haru.send_email that the sweep has yet to accept.
CREATE TABLE haru.inbox (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    taken_until timestamptz NOT NULL DEFAULT 'epoch',
    -- JSON as text, whose size is what a worker will have to hold.
    payload     text NOT NULL
);
ALTER TABLE haru.inbox ALTER payload SET STORAGE EXTERNAL;

CREATE VIEW haru.messages AS
SELECT m.id, m.key, m.recipient, m.sender, l.class, l.calendar,
       CASE WHEN d.status = 'queued' AND d.claim <> 0 THEN 'sending' ELSE d.status END AS status,
       CASE WHEN d.status <> 'queued' THEN d.reason
            WHEN d.claim <> 0 THEN 'on its way to the relay'
            WHEN d.reason <> '' THEN d.reason
            WHEN d.due_at > now() THEN 'waiting for its send_at'
            WHEN l.hold_reason <> '' THEN l.hold_reason
            ELSE 'waiting for its turn' END AS reason,
       d.attempts, m.created_at, d.due_at, m.expires_at, d.finished_at
FROM haru.mail m
JOIN haru.deliveries d ON d.id = m.id
LEFT JOIN haru.lanes l ON l.id = d.lane_id;
