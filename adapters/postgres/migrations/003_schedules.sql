-- +goose Up
CREATE TABLE haru.schedules (
    id              text PRIMARY KEY,
    version         integer NOT NULL,
    -- All that an operator can set. The generated columns are for ordering and for people.
    spec            jsonb NOT NULL,
    name            text COLLATE "C" GENERATED ALWAYS AS (spec->>'name') STORED,
    enabled         boolean GENERATED ALWAYS AS ((spec->>'enabled')::boolean) STORED,
    cron            text GENERATED ALWAYS AS (spec->>'cron') STORED,
    timezone        text GENERATED ALWAYS AS (spec->>'timezone') STORED,
    sort_order      integer GENERATED ALWAYS AS ((spec->>'sort_order')::integer) STORED,
    -- For a schedule from a config.json: its job, and what was last copied from the file.
    job             text NOT NULL,
    copied          jsonb,
    -- Every tick up to settled_through has been dealt with; look_at is when the next may be due.
    settled_through timestamptz NOT NULL,
    look_at         timestamptz,
    created_at      timestamptz NOT NULL,
    created_by      text NOT NULL,
    updated_at      timestamptz NOT NULL,
    updated_by      text NOT NULL
);
CREATE INDEX schedules_by_look ON haru.schedules (look_at);

-- Runs outlive their schedule, so there is no foreign key. What a job's batches
-- change is in no index, and pages keep room, so that their updates stay cheap.
CREATE TABLE haru.runs (
    id               text PRIMARY KEY,
    seq              bigint GENERATED ALWAYS AS IDENTITY,
    schedule_id      text NOT NULL,
    spec             jsonb NOT NULL,
    logged           boolean NOT NULL,
    status           text NOT NULL DEFAULT 'pending'
                     CHECK (status IN ('pending', 'running', 'ok', 'failed', 'stopped', 'timed_out')),
    started_by       text NOT NULL, -- blank for a tick
    dry_run          boolean NOT NULL,
    scheduled_at     timestamptz NOT NULL,
    created_at       timestamptz NOT NULL,
    started_at       timestamptz,
    finished_at      timestamptz,
    worked_ms        bigint NOT NULL DEFAULT 0,
    late             boolean NOT NULL,
    missed_ticks     integer NOT NULL,
    overlapped_ticks integer NOT NULL DEFAULT 0,
    overdue          boolean NOT NULL DEFAULT false,

    dispatch_at      timestamptz NOT NULL,
    -- The fence: only the worker that holds the current number may write.
    claims           integer NOT NULL DEFAULT 0,
    worker           text NOT NULL DEFAULT '',
    lease_until      timestamptz,
    -- The job's lock, noted here because Redis may forget it while the job still runs.
    job_lock         text,
    stop_requested   boolean NOT NULL DEFAULT false,
    attempts         integer NOT NULL DEFAULT 0,
    failures         integer NOT NULL DEFAULT 0,
    crashes          integer NOT NULL DEFAULT 0,
    interrupted      boolean NOT NULL DEFAULT false, -- the next claim resumes the same attempt

    result           text NOT NULL DEFAULT '',
    error            text NOT NULL DEFAULT '',
    counters         jsonb NOT NULL DEFAULT '{}',
    checkpoints      jsonb NOT NULL DEFAULT '{}',
    settings         jsonb NOT NULL DEFAULT '{}',
    events           jsonb NOT NULL DEFAULT '[]',
    report           jsonb NOT NULL DEFAULT '[]'
) WITH (fillfactor = 80);
CREATE UNIQUE INDEX runs_once_per_tick ON haru.runs (schedule_id, scheduled_at) WHERE started_by = '';
CREATE UNIQUE INDEX runs_never_overlap ON haru.runs (schedule_id) WHERE status IN ('pending', 'running');
CREATE UNIQUE INDEX runs_one_per_lock ON haru.runs (job_lock) WHERE status = 'running' AND job_lock IS NOT NULL;
CREATE INDEX runs_in_order ON haru.runs (seq) INCLUDE (logged);
CREATE INDEX runs_by_schedule ON haru.runs (schedule_id, seq) INCLUDE (logged);
CREATE INDEX runs_succeeded ON haru.runs (schedule_id, seq) WHERE status = 'ok' AND NOT dry_run;

CREATE TABLE haru.schedule_audit (
    seq         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at          timestamptz NOT NULL,
    actor       text NOT NULL,
    action      text NOT NULL,
    schedule_id text NOT NULL,
    detail      text NOT NULL
);

-- An alert waits here, written with the event that causes it, until it has been raised.
CREATE TABLE haru.owed_alerts (
    key   text PRIMARY KEY,
    level text NOT NULL,
    title text NOT NULL,
    text  text NOT NULL
);

-- Every run calls the functions below, which keep their plans. They test status with IS NOT DISTINCT FROM:
-- plain equality would let the planner scan runs_never_overlap, which it believes empty until a thousand runs start at once.

-- +goose StatementBegin
CREATE FUNCTION haru.claim_run(run_id text, claim integer, claimant text, at timestamptz, lease_seconds float8)
RETURNS SETOF haru.runs LANGUAGE plpgsql SET enable_seqscan = off AS $$
BEGIN
    RETURN QUERY UPDATE haru.runs SET
        status = 'running', claims = claims + 1, attempts = attempts + (NOT interrupted)::integer,
        worker = claimant, job_lock = NULL, started_at = coalesce(started_at, at),
        lease_until = clock_timestamp() + make_interval(secs => lease_seconds),
        counters = CASE WHEN dry_run THEN '{}' ELSE counters END,
        checkpoints = CASE WHEN dry_run THEN '{}' ELSE checkpoints END,
        events = CASE WHEN dry_run THEN '[]' ELSE events END,
        report = CASE WHEN dry_run THEN '[]' ELSE report END
    WHERE id = run_id AND claims = claim AND status IS NOT DISTINCT FROM 'pending'
    RETURNING *;
END
$$;
-- +goose StatementEnd

-- Returns the run's status, or '' if the claim is void. A stop request wins over all but success.
-- +goose StatementBegin
CREATE FUNCTION haru.settle_run(
    run_id text, claim integer, new_status text, ending text, new_result text, new_error text,
    at timestamptz, retry_at timestamptz, worked bigint, stop_error text, alerts jsonb)
RETURNS text LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    settled text;
BEGIN
    UPDATE haru.runs SET
        status = CASE WHEN stop_requested AND new_status <> 'ok' THEN 'stopped' ELSE new_status END,
        error = CASE WHEN stop_requested AND new_status <> 'ok' THEN stop_error ELSE new_error END,
        finished_at = CASE WHEN stop_requested OR new_status <> 'pending' THEN at END,
        failures = failures + (ending = 'failed')::integer,
        crashes = CASE WHEN ending IN ('crashed', 'disconnected') THEN crashes + 1 ELSE 0 END,
        interrupted = ending = 'interrupted',
        result = new_result, dispatch_at = retry_at, worked_ms = worked, lease_until = NULL
    WHERE id = run_id AND claims = claim AND status IS NOT DISTINCT FROM 'running'
        AND (ending <> 'crashed' OR lease_until < clock_timestamp())
    RETURNING status INTO settled;
    IF settled <> 'stopped' AND alerts <> '[]' THEN
        INSERT INTO haru.owed_alerts SELECT a->>0, a->>1, a->>2, a->>3 FROM jsonb_array_elements(alerts) a ON CONFLICT DO NOTHING;
    END IF;
    RETURN coalesce(settled, '');
END
$$;
-- +goose StatementEnd

-- It fails, rather than updates nothing, so that a COMMIT sent along with it cannot happen.
-- +goose StatementBegin
CREATE FUNCTION haru.record_progress(run_id text, claim integer, is_batch boolean, progress jsonb)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE haru.runs r SET
        counters = r.counters || (
            SELECT coalesce(jsonb_object_agg(key, coalesce((r.counters->key)::bigint, 0) + value::bigint), '{}')
            FROM jsonb_each(progress->'counters')),
        checkpoints = coalesce(r.checkpoints || (progress->'checkpoints'), r.checkpoints),
        settings = coalesce(r.settings || (progress->'settings'), r.settings),
        events = coalesce(r.events || (progress->'events'), r.events),
        report = coalesce(r.report || (progress->'report'), r.report),
        crashes = CASE WHEN is_batch THEN 0 ELSE r.crashes END
    WHERE r.id = run_id AND r.claims = claim AND r.status IS NOT DISTINCT FROM 'running';
    IF NOT FOUND THEN
        RAISE EXCEPTION 'run % is no longer held by claim %', run_id, claim USING ERRCODE = 'HARU1';
    END IF;
END
$$;
-- +goose StatementEnd
