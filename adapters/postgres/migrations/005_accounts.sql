-- +goose Up

-- Where a data job's last run stopped, so that the next one does not start over.
CREATE TABLE haru.bookmarks (
    schedule   text NOT NULL,
    table_name text NOT NULL,
    block      bigint NOT NULL,
    item       integer NOT NULL,
    part       bigint NOT NULL,
    PRIMARY KEY (schedule, table_name)
);

-- What dormancy and data-retention remember about an account's present spell of idleness.
-- Each row is updated just after it is written. With owed_by in no index and room on the page, that writes to no index.
CREATE TABLE haru.idle_accounts (
    table_name        text COLLATE "C" NOT NULL,
    -- The primary key as text; a composite key is a JSON array of texts.
    key               text NOT NULL,
    -- The account's last activity when this row was written. Another value means a login.
    last_active       timestamptz,
    -- The latest mail: the entry of warning_days, or 0 for the one that says it is done.
    stage             integer NOT NULL DEFAULT 0,
    days_left         integer NOT NULL DEFAULT 0,
    dormant_on        timestamptz,
    issued_at         timestamptz,
    mail_key          text COLLATE "C",
    address_digest    text,
    -- The schedule that has yet to hand that mail over.
    owed_by           text,
    -- The end of the notice given by warnings that were really sent. It outlives the mail history.
    promised_until    timestamptz,
    unreachable_since timestamptz,
    dormant_since     timestamptz,
    -- dormant_since is only when data-retention first saw the status.
    first_seen        boolean NOT NULL DEFAULT false,
    anonymized_at     timestamptz,
    PRIMARY KEY (table_name, key)
) WITH (fillfactor = 50);

-- What data-retention destroyed, one row a batch. It holds no personal data and is never pruned.
CREATE TABLE haru.erasures (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at           timestamptz NOT NULL,
    schedule     text NOT NULL,
    run_id       text NOT NULL,
    table_name   text NOT NULL,
    action       text NOT NULL CHECK (action IN ('anonymize', 'delete')),
    columns      text[] NOT NULL,
    accounts     integer NOT NULL,
    -- NULL unless the primary key is made of integers and UUIDs: other keys may be personal data themselves.
    keys         text[],
    related_rows jsonb NOT NULL,
    mails        bigint NOT NULL
);
