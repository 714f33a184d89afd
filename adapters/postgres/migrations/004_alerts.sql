-- +goose Up
CREATE TABLE haru.alerts (
    id        bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    key       text NOT NULL UNIQUE,
    level     text NOT NULL CHECK (level IN ('info', 'warning', 'failure')),
    title     text NOT NULL,
    text      text NOT NULL,
    raised_at timestamptz NOT NULL
);
CREATE INDEX alerts_by_age ON haru.alerts (raised_at);

-- One row per channel. due_at is both the pause between notices and the lease of the replica that is sending.
CREATE TABLE haru.alert_channels (
    name   text PRIMARY KEY,
    due_at timestamptz NOT NULL DEFAULT 'epoch',
    streak integer NOT NULL DEFAULT 0,
    turn   bigint NOT NULL DEFAULT 0
);

-- A row lives until its channel has carried the alert.
CREATE TABLE haru.undelivered_alerts (
    alert_id bigint NOT NULL REFERENCES haru.alerts ON DELETE CASCADE,
    channel  text NOT NULL,
    PRIMARY KEY (alert_id, channel)
);
