SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA haru;
CREATE TYPE haru.claim_request AS (
	lane integer,
	sender text,
	rank integer,
	mails integer,
	after_due timestamp with time zone,
	after_id bigint,
	sender_limit bigint,
	transport_limit bigint,
	reserve bigint
);
CREATE TYPE haru.lane_change AS (
	lane integer,
	mails bigint,
	due timestamp with time zone
);
CREATE FUNCTION haru.accept(p_now timestamp with time zone, p_lanes json, p_bodies text[], p_lane_numbers integer[], p_keys text[], p_recipients text[], p_names text[], p_contents text[], p_body_numbers integer[], p_fingerprints bigint[], p_send_ats bigint[], p_expires_ats bigint[], p_resends boolean[], p_guard_schedules text[], p_guard_subjects text[], OUT ids bigint[], OUT inserted bigint, OUT wakes json) RETURNS record
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    AS $$
DECLARE
    lane_ids integer[];
    senders text[];
    changes haru.lane_change[];
    expect_repeats boolean;
    body text;
    body_id bigint;
    body_ids bigint[];
BEGIN
    LOOP
        SELECT array_agg((SELECT id FROM haru.lanes l WHERE (l.sender, l.class, l.calendar) = (k.sender, k.class, k.calendar))),
               array_agg(k.sender)
        INTO lane_ids, senders FROM json_to_recordset(p_lanes) AS k (sender text, class text, calendar text);
        EXIT WHEN array_position(lane_ids, NULL) IS NULL;
        INSERT INTO haru.lanes (sender, class, calendar, rank, transport)
        SELECT * FROM json_to_recordset(p_lanes) AS k (sender text, class text, calendar text, rank integer, transport text)
        ORDER BY 1, 2, 3 ON CONFLICT DO NOTHING;
    END LOOP;
    FOREACH body IN ARRAY p_bodies LOOP
        INSERT INTO haru.bodies (content) VALUES (body) RETURNING id INTO body_id;
        body_ids := body_ids || body_id;
    END LOOP;
    ids := ARRAY(SELECT nextval('haru.mail_ids') FROM generate_series(1, cardinality(p_keys)));
    -- Looking for each key first makes an insert a quarter slower, so a large batch tries without.
    expect_repeats := cardinality(ids) < 200;
    LOOP BEGIN
        WITH input AS NOT MATERIALIZED (
            -- The columns of haru.mail, in their order.
            SELECT i.id, p_now, haru.from_micros(i.send_at), haru.from_micros(i.expires_at), i.fingerprint, body_ids[i.body],
                   lane_ids[i.lane], i.resend, senders[i.lane], nullif(i.key, ''), i.recipient, i.name,
                   i.guard_schedule, i.guard_subject, nullif(i.content, '')
            FROM (SELECT unnest(ids), unnest(p_lane_numbers), unnest(p_keys), unnest(p_recipients), unnest(p_names),
                         unnest(p_contents), unnest(p_body_numbers), unnest(p_fingerprints), unnest(p_send_ats),
                         unnest(p_expires_ats), unnest(p_resends), unnest(p_guard_schedules), unnest(p_guard_subjects))
                AS i (id, lane, key, recipient, name, content, body, fingerprint, send_at, expires_at, resend,
                      guard_schedule, guard_subject)
        ), plain AS (
            INSERT INTO haru.mail SELECT * FROM input WHERE NOT expect_repeats
            RETURNING id, lane_id, greatest(send_at, p_now) AS due_at, resend_unknown
        ), careful AS (
            INSERT INTO haru.mail SELECT * FROM input WHERE expect_repeats
            ON CONFLICT (key, lower(recipient), sender) WHERE key IS NOT NULL DO NOTHING
            RETURNING id, lane_id, greatest(send_at, p_now), resend_unknown
        ), queued AS (
            INSERT INTO haru.deliveries (id, lane_id, due_at, may_resend) SELECT * FROM plain UNION ALL SELECT * FROM careful
            RETURNING lane_id, due_at
        )
        SELECT array_agg((lane_id, mails, due)::haru.lane_change), coalesce(sum(mails), 0) INTO changes, inserted
        FROM (SELECT lane_id, count(*) AS mails, min(due_at) AS due FROM queued GROUP BY 1) AS by_lane;
        EXIT;
    EXCEPTION WHEN unique_violation THEN
        IF expect_repeats THEN
            RAISE;
        END IF;
        expect_repeats := true;
    END; END LOOP;
    PERFORM haru.note_mail(changes);
    IF inserted < cardinality(ids) THEN
        PERFORM haru.drop_unused_bodies(body_ids);
    END IF;
    wakes := haru.start_wakes(lane_ids, p_now);
END $$;
CREATE FUNCTION haru.address_digest(address text) RETURNS bytea
    LANGUAGE sql STABLE
    AS $$
    SELECT sha256(convert_to(lower(address COLLATE "C"), 'UTF8'))
$$;
CREATE FUNCTION haru.charge(p_day date, p_scope text, p_name text, p_rank integer, p_mails bigint, p_exhausted boolean) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    was_exhausted boolean;
BEGIN
    UPDATE haru.daily_counts SET
        ordinary = ordinary + CASE WHEN p_rank > 0 THEN p_mails ELSE 0 END,
        transactional = transactional + CASE WHEN p_rank = 0 THEN p_mails ELSE 0 END,
        exhausted = exhausted OR p_exhausted
    WHERE (day, scope, name) = (p_day, p_scope, p_name)
    RETURNING exhausted INTO was_exhausted;
    IF NOT FOUND AND p_mails >= 0 THEN
        INSERT INTO haru.daily_counts (day, scope, name) VALUES (p_day, p_scope, p_name) ON CONFLICT DO NOTHING;
        PERFORM haru.charge(p_day, p_scope, p_name, p_rank, p_mails, p_exhausted);
    ELSIF p_mails < 0 AND was_exhausted THEN
        UPDATE haru.daily_counts SET exhausted = false WHERE (day, scope, name) = (p_day, p_scope, p_name);
        UPDATE haru.mail_state SET epoch = epoch + 1;
    END IF;
END $$;
CREATE FUNCTION haru.claim(p_token bigint, p_transport text, p_now timestamp with time zone, p_day date, p_ask haru.claim_request) RETURNS json
    LANGUAGE plpgsql
    AS $$
DECLARE
    sender_room bigint;
    transport_room bigint;
    kept_room bigint;
    room bigint;
    places tid[];
    taken integer;
    claimed record;
    stop text := '';
BEGIN
    IF p_ask.sender_limit > 0 THEN
        SELECT p_ask.sender_limit - coalesce(sum(ordinary), 0) INTO sender_room FROM haru.daily_counts
        WHERE (day, scope, name) = (p_day, 'sender', p_ask.sender);
        SELECT sender_room - sum(waiting) INTO kept_room FROM haru.lanes
        WHERE sender = p_ask.sender AND rank > 0 AND rank < p_ask.rank AND (running OR wake_at <= p_now);
    END IF;
    IF p_ask.transport_limit > 0 THEN
        SELECT p_ask.transport_limit - coalesce(sum(ordinary), 0)
               - greatest(sum(transactional), CASE WHEN p_ask.rank > 0 THEN p_ask.reserve ELSE 0 END)
        INTO transport_room FROM haru.daily_counts WHERE (day, scope, name) = (p_day, 'transport', p_transport);
        SELECT least(kept_room, transport_room - sum(waiting)) INTO kept_room FROM haru.lanes
        WHERE transport = p_transport AND rank < p_ask.rank AND (running OR wake_at <= p_now);
    END IF;
    room := greatest(0, least(p_ask.mails, sender_room, transport_room, kept_room));
    -- One row more than there is room for tells whether the lane goes on.
    places := ARRAY(
        SELECT ctid FROM haru.deliveries
        WHERE status = 'queued' AND lane_id = p_ask.lane AND (due_at, id) >= (p_ask.after_due, p_ask.after_id)
          AND due_at <= p_now AND claim = 0
        ORDER BY due_at, id LIMIT room + 1 FOR NO KEY UPDATE SKIP LOCKED);
    WITH held AS (
        UPDATE haru.deliveries SET claim = p_token, charged_day = p_day WHERE ctid = ANY (places[1:room])
        RETURNING id, due_at, attempts, interruptions
    )
    SELECT count(*) AS mails, max(due_at) AS last_due, array_agg(id) AS ids, array_agg(attempts) AS attempts,
           array_agg(interruptions) AS interruptions
    INTO claimed FROM (SELECT * FROM held ORDER BY due_at, id) AS ordered;
    taken := claimed.mails;
    IF cardinality(places) <= room THEN
        stop := 'empty';
    ELSIF taken >= sender_room THEN
        stop := 'sender_limit';
    ELSIF taken >= transport_room THEN
        stop := 'transport_limit';
    ELSIF taken >= kept_room THEN
        stop := 'kept';
    END IF;
    IF taken > 0 OR stop <> 'empty' THEN
        PERFORM haru.charge(p_day, 'sender', p_ask.sender, p_ask.rank, taken, stop = 'sender_limit'),
                haru.charge(p_day, 'transport', p_transport, p_ask.rank, taken, stop = 'transport_limit');
    END IF;
    RETURN json_build_object('stop', stop, 'ids', claimed.ids, 'attempts', claimed.attempts,
        'interruptions', claimed.interruptions, 'waiting', (SELECT waiting FROM haru.lanes WHERE id = p_ask.lane),
        'next', json_build_object('due', claimed.last_due, 'id', claimed.ids[taken] + 1));
END $$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE haru.runs (
    id text NOT NULL,
    seq bigint NOT NULL,
    schedule_id text NOT NULL,
    spec jsonb NOT NULL,
    logged boolean NOT NULL,
    status text DEFAULT 'pending'::text NOT NULL,
    started_by text NOT NULL,
    dry_run boolean NOT NULL,
    scheduled_at timestamp with time zone NOT NULL,
    created_at timestamp with time zone NOT NULL,
    started_at timestamp with time zone,
    finished_at timestamp with time zone,
    worked_ms bigint DEFAULT 0 NOT NULL,
    late boolean NOT NULL,
    missed_ticks integer NOT NULL,
    overlapped_ticks integer DEFAULT 0 NOT NULL,
    overdue boolean DEFAULT false NOT NULL,
    dispatch_at timestamp with time zone NOT NULL,
    claims integer DEFAULT 0 NOT NULL,
    worker text DEFAULT ''::text NOT NULL,
    lease_until timestamp with time zone,
    job_lock text,
    stop_requested boolean DEFAULT false NOT NULL,
    attempts integer DEFAULT 0 NOT NULL,
    failures integer DEFAULT 0 NOT NULL,
    crashes integer DEFAULT 0 NOT NULL,
    interrupted boolean DEFAULT false NOT NULL,
    result text DEFAULT ''::text NOT NULL,
    error text DEFAULT ''::text NOT NULL,
    counters jsonb DEFAULT '{}'::jsonb NOT NULL,
    checkpoints jsonb DEFAULT '{}'::jsonb NOT NULL,
    settings jsonb DEFAULT '{}'::jsonb NOT NULL,
    events jsonb DEFAULT '[]'::jsonb NOT NULL,
    report jsonb DEFAULT '[]'::jsonb NOT NULL,
    CONSTRAINT runs_status_check CHECK ((status = ANY (ARRAY['pending'::text, 'running'::text, 'ok'::text, 'failed'::text, 'stopped'::text, 'timed_out'::text])))
)
WITH (fillfactor='80');
CREATE FUNCTION haru.claim_run(run_id text, claim integer, claimant text, at timestamp with time zone, lease_seconds double precision) RETURNS SETOF haru.runs
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    AS $$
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
CREATE FUNCTION haru.close_mail(p_ids bigint[], p_status text, p_reason text, p_now timestamp with time zone) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
DECLARE
    changes haru.lane_change[];
    closed bigint;
BEGIN
    WITH chosen AS (
        SELECT id, status FROM haru.deliveries
        WHERE id = ANY (p_ids) AND (status = 'unknown' OR status = 'queued' AND claim = 0) ORDER BY id FOR NO KEY UPDATE
    ), done AS (
        UPDATE haru.deliveries d SET status = p_status, reason = p_reason, finished_at = p_now, claim = 0
        FROM chosen WHERE d.id = chosen.id RETURNING d.lane_id, chosen.status AS was
    )
    -- The wake-up lets an emptied lane go idle.
    SELECT ARRAY(SELECT (lane_id, -count(*), p_now)::haru.lane_change FROM done WHERE was = 'queued' GROUP BY lane_id), count(*)
    INTO changes, closed FROM done;
    PERFORM haru.note_mail(changes);
    RETURN closed;
END $$;
CREATE FUNCTION haru.drop_unused_bodies(p_bodies bigint[]) RETURNS void
    LANGUAGE sql
    AS $$
    DELETE FROM haru.bodies b
    WHERE b.id = ANY (p_bodies) AND NOT EXISTS (SELECT FROM haru.mail m WHERE m.body_id = b.id)
$$;
CREATE FUNCTION haru.erase_mail(addresses text[]) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
DECLARE
    lowered text[] := ARRAY(SELECT lower(btrim(a) COLLATE "C") FROM unnest(addresses) a WHERE a <> '');
    ids bigint[];
    body_ids bigint[];
BEGIN
    SELECT array_agg(id), array_agg(DISTINCT body_id) INTO ids, body_ids FROM haru.mail WHERE lower(recipient) = ANY (lowered);
    UPDATE haru.deliveries SET reason = 'the recipient''s data was erased' WHERE id = ANY (ids);
    UPDATE haru.mail SET recipient = '', display_name = '', key = NULL, content = NULL, body_id = NULL, guard_subject = '',
                         fingerprint = 0
    WHERE id = ANY (ids);
    DELETE FROM haru.mail_events WHERE mail_id = ANY (ids);
    PERFORM haru.drop_unused_bodies(body_ids);
    UPDATE haru.suppressions SET address = NULL, detail = ''
    WHERE digest = ANY (ARRAY(SELECT haru.address_digest(a) FROM unnest(lowered) a));
    PERFORM haru.close_mail(ids, 'cancelled', 'the recipient''s data was erased', now());
    RETURN coalesce(cardinality(ids), 0);
END $$;
CREATE FUNCTION haru.exchange(p_token bigint, p_transport text, p_lease interval, p_now timestamp with time zone, p_day date, p_ids bigint[], p_statuses text[], p_reasons text[], p_dues bigint[], p_costs integer[], p_missing_mailboxes bigint[], p_asks json) RETURNS json
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    AS $$
DECLARE
    lease_end timestamptz;
    ask haru.claim_request;
    claims json[] := '{}';
    wakes json;
BEGIN
    PERFORM haru.lock_transport(p_transport);
    SELECT expires_at INTO lease_end FROM haru.leases WHERE token = p_token;
    IF NOT FOUND THEN
        RETURN NULL;
    ELSIF lease_end < clock_timestamp() + p_lease * 0.9 THEN
        UPDATE haru.leases SET expires_at = clock_timestamp() + p_lease WHERE token = p_token;
    END IF;
    IF cardinality(p_missing_mailboxes) > 0 THEN
        INSERT INTO haru.suppressions (digest, cause, address, detail, created_at)
        SELECT haru.address_digest(recipient), 'hard_bounce', lower(recipient), p_reasons[array_position(p_ids, id)], p_now
        FROM haru.mail WHERE id = ANY (p_missing_mailboxes) AND recipient <> '' ON CONFLICT DO NOTHING;
    END IF;
    IF cardinality(p_ids) > 0 THEN
        PERFORM haru.record_results(p_token, p_transport, p_now, false, p_ids, p_statuses, p_reasons, p_dues, p_costs);
    END IF;
    FOR ask IN SELECT * FROM json_populate_recordset(NULL::haru.claim_request, p_asks) LOOP
        claims := claims || haru.claim(p_token, p_transport, p_now, p_day, ask);
    END LOOP;
    IF p_statuses && '{queued,unknown}' THEN
        wakes := haru.start_wakes(ARRAY(SELECT DISTINCT lane_id FROM haru.deliveries WHERE id = ANY (p_ids)), p_now);
    END IF;
    RETURN json_build_object('epoch', (SELECT epoch FROM haru.mail_state), 'claims', claims, 'wakes', wakes);
END $$;
CREATE FUNCTION haru.from_micros(micros bigint) RETURNS timestamp with time zone
    LANGUAGE sql STABLE
    AS $$
    SELECT 'epoch'::timestamptz + nullif(micros, 0) * interval '1 microsecond'
$$;
CREATE FUNCTION haru.lock_transport(transport text) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(hashtextextended('haru.transport:' || transport, 0));
END $$;
CREATE FUNCTION haru.note_mail(p_changes haru.lane_change[]) RETURNS void
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    AS $$
DECLARE
    ids integer[];
    changes bigint[];
    dues timestamptz[];
BEGIN
    SELECT array_agg(lane), array_agg(mails), array_agg(due) INTO ids, changes, dues FROM unnest(p_changes) WHERE lane IS NOT NULL;
    IF cardinality(ids) > 1 THEN
        PERFORM FROM haru.lanes WHERE id = ANY (ids) ORDER BY id FOR NO KEY UPDATE;
    END IF;
    UPDATE haru.lanes SET (waiting, head_id, head_due, has_task, wake_at) = (
        SELECT waiting + changes[n],
               CASE WHEN dues[n] <= head_due THEN 0 ELSE head_id END,
               least(head_due, dues[n]),
               has_task AND (running OR dues[n] IS NULL OR dues[n] >= wake_at),
               CASE WHEN running THEN wake_at ELSE least(wake_at, dues[n]) END
        FROM (SELECT array_position(ids, id) OFFSET 0) AS at (n))
    WHERE id = ANY (ids);
END $$;
CREATE FUNCTION haru.open_turn(p_lane integer, p_generation bigint, p_lost_at timestamp with time zone) RETURNS json
    LANGUAGE plpgsql
    AS $$
DECLARE
    turn json;
BEGIN
    SET LOCAL synchronous_commit = off;
    UPDATE haru.lanes SET running = true, has_task = true, untaken = 0, wake_at = p_lost_at,
        hold_kind = CASE WHEN hold_kind IN ('throttle', 'concurrency') THEN hold_kind ELSE '' END,
        hold_reason = CASE WHEN hold_kind IN ('throttle', 'concurrency') THEN hold_reason ELSE '' END
    WHERE id = p_lane AND generation = p_generation AND NOT running
    RETURNING json_build_object(
        'id', id, 'sender', sender, 'class', class, 'calendar', calendar, 'waiting', waiting,
        'head', json_build_object('due', head_due, 'id', head_id),
        'epoch', (SELECT epoch FROM haru.mail_state)) INTO turn;
    RETURN turn;
END $$;
CREATE FUNCTION haru.park(p_lane integer, p_generation bigint, p_now timestamp with time zone, p_transport text, p_kind text, p_reason text, p_until timestamp with time zone, p_stamp text) RETURNS json
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    AS $$
DECLARE
    lane haru.lanes;
    head record;
BEGIN
    SET LOCAL synchronous_commit = off;
    SELECT * INTO lane FROM haru.lanes WHERE id = p_lane AND generation = p_generation FOR UPDATE;
    IF NOT FOUND THEN
        RETURN '[]';
    END IF;
    SELECT due_at, id INTO head FROM haru.deliveries
    WHERE status = 'queued' AND lane_id = p_lane AND (due_at, id) >= (lane.head_due, lane.head_id) AND claim = 0
    ORDER BY due_at, id LIMIT 1;
    IF NOT FOUND THEN
        SELECT '', '', NULL INTO p_kind, p_reason, p_until;
    END IF;
    UPDATE haru.lanes SET running = false, has_task = false, transport = p_transport,
        head_due = head.due_at, head_id = coalesce(head.id, 0), wake_at = greatest(head.due_at, p_until),
        hold_kind = p_kind, hold_reason = p_reason, hold_until = p_until, hold_stamp = p_stamp
    WHERE id = p_lane;
    RETURN haru.start_wakes(ARRAY[p_lane], p_now);
END $$;
CREATE FUNCTION haru.read_mail(p_ids bigint[]) RETURNS TABLE(id bigint, recipient text, display_name text, content text, body_id bigint, body_bytes integer, expires_at bigint, guard_schedule text, guard_subject text, suppressed text)
    LANGUAGE plpgsql STABLE
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    AS $$
BEGIN
    RETURN QUERY
    SELECT m.id, m.recipient, m.display_name, coalesce(m.content, ''), coalesce(m.body_id, 0),
           CASE WHEN m.body_id IS NULL THEN 0
                ELSE coalesce((SELECT octet_length(b.content) FROM haru.bodies b WHERE b.id = m.body_id), 0) END,
           coalesce((extract(epoch FROM m.expires_at) * 1000000)::bigint, 0), m.guard_schedule, m.guard_subject,
           -- 'unsubscribe' sorts last, so a cause that stops all mail is found first.
           coalesce((SELECT s.cause FROM haru.suppressions s WHERE s.digest = haru.address_digest(m.recipient)
                     ORDER BY s.cause LIMIT 1), '')
    FROM haru.mail m WHERE m.id = ANY (p_ids);
END $$;
CREATE FUNCTION haru.record_progress(run_id text, claim integer, is_batch boolean, progress jsonb) RETURNS void
    LANGUAGE plpgsql
    AS $$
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
CREATE FUNCTION haru.record_results(p_token bigint, p_transport text, p_now timestamp with time zone, p_keep_claim boolean, p_ids bigint[], p_statuses text[], p_reasons text[], p_dues bigint[], p_costs integer[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    changes haru.lane_change[];
    credits json;
    all_sent bigint;
    all_failed bigint;
BEGIN
    WITH done AS (
        UPDATE haru.deliveries d SET (status, reason, due_at, finished_at, claim, attempts, interruptions, may_resend) = (
            SELECT CASE WHEN p_statuses[n] = 'unknown' AND d.may_resend THEN 'queued' ELSE p_statuses[n] END,
                   coalesce(nullif(p_reasons[n], ''), d.reason),
                   coalesce(haru.from_micros(p_dues[n]), d.due_at),
                   CASE p_statuses[n] WHEN 'queued' THEN NULL WHEN 'unknown' THEN CASE WHEN NOT d.may_resend THEN p_now END ELSE p_now END,
                   CASE WHEN p_keep_claim AND NOT d.may_resend THEN d.claim ELSE 0 END,
                   least(d.attempts + (p_costs[n] = 1)::integer, 30000),
                   least(d.interruptions + (p_costs[n] = 2)::integer, 30000),
                   d.may_resend AND p_statuses[n] <> 'unknown'
            FROM (SELECT array_position(p_ids, d.id) OFFSET 0) AS at (n))
        WHERE d.id = ANY (p_ids) AND d.claim = p_token
        RETURNING d.id, d.lane_id, d.status, d.due_at, d.charged_day,
                  CASE WHEN d.status <> 'sent' THEN array_position(p_ids, d.id) END AS n
    ), told AS (
        INSERT INTO haru.mail_events (mail_id, at, text)
        SELECT id, p_now, p_statuses[n] || ': ' || p_reasons[n] FROM done WHERE p_costs[n] = 1 AND status <> 'failed'
    )
    SELECT array_agg((lane_id, -finished, due)::haru.lane_change), sum(sent), sum(failed),
           CASE WHEN sum(sent) < cardinality(p_ids) THEN (
               SELECT json_agg(c) FROM (
                   SELECT lane_id, charged_day, count(*) AS unsent FROM done WHERE p_statuses[n] <> 'unknown' GROUP BY 1, 2) c) END
    INTO changes, all_sent, all_failed, credits
    FROM (SELECT lane_id, count(*) FILTER (WHERE status <> 'queued') AS finished, count(*) FILTER (WHERE status = 'sent') AS sent,
                 count(*) FILTER (WHERE status = 'failed') AS failed, min(due_at) FILTER (WHERE status = 'queued') AS due
          FROM done GROUP BY 1) AS by_lane;
    PERFORM haru.note_mail(changes);
    IF credits IS NOT NULL THEN
        PERFORM haru.charge(c.charged_day, 'sender', l.sender, l.rank, -c.unsent, false),
                haru.charge(c.charged_day, 'transport', p_transport, l.rank, -c.unsent, false)
        FROM json_to_recordset(credits) AS c (lane_id integer, charged_day date, unsent bigint)
        JOIN haru.lanes l ON l.id = c.lane_id;
    END IF;
    IF all_sent + all_failed > 0 THEN
        INSERT INTO haru.hourly_counts AS h VALUES (date_trunc('hour', p_now, 'UTC'), p_transport, all_sent, all_failed)
        ON CONFLICT (hour, transport) DO UPDATE SET sent = h.sent + all_sent, failed = h.failed + all_failed;
    END IF;
END $$;
CREATE FUNCTION haru.replace_lease(p_old bigint, p_new bigint, p_transport text, p_worker text, p_lease interval, p_now timestamp with time zone, p_held bigint[], p_lanes integer[]) RETURNS void
    LANGUAGE plpgsql
    SET jit TO 'off'
    AS $$
DECLARE
    changes haru.lane_change[];
    stray bigint[];
    n integer;
BEGIN
    PERFORM haru.lock_transport(p_transport);
    DELETE FROM haru.leases WHERE token = p_old;
    INSERT INTO haru.leases VALUES (p_new, p_transport, p_worker, clock_timestamp() + p_lease)
    ON CONFLICT (token) DO UPDATE SET expires_at = excluded.expires_at;
    IF p_old = 0 THEN
        RETURN;
    END IF;
    stray := ARRAY(
        SELECT id FROM haru.deliveries WHERE status = 'queued' AND lane_id = ANY (p_lanes) AND claim = p_old
        UNION ALL SELECT id FROM haru.deliveries WHERE status = 'unknown' AND claim = p_old
        EXCEPT SELECT unnest(p_held));
    -- Locked here so that the order of locks holds over the two steps below.
    PERFORM FROM haru.deliveries WHERE id = ANY (p_held || stray) AND claim IN (p_old, p_new) FOR NO KEY UPDATE;
    PERFORM FROM haru.lanes WHERE id IN (
        SELECT lane_id FROM haru.deliveries WHERE id = ANY (p_held || stray) AND claim IN (p_old, p_new)) ORDER BY id FOR NO KEY UPDATE;
    WITH revived AS (
        UPDATE haru.deliveries SET status = 'queued', reason = '', finished_at = NULL, attempts = attempts - 1, alerted = false
        WHERE id = ANY (p_held || stray) AND claim IN (p_old, p_new) AND status = 'unknown' RETURNING lane_id
    )
    SELECT ARRAY(SELECT (lane_id, count(*), NULL)::haru.lane_change FROM revived GROUP BY lane_id) INTO changes;
    PERFORM haru.note_mail(changes);
    UPDATE haru.deliveries SET claim = p_new WHERE id = ANY (p_held) AND claim = p_old;
    n := cardinality(stray);
    PERFORM haru.record_results(p_old, p_transport, p_now, false, stray, array_fill('queued'::text, ARRAY[n]),
        array_fill(''::text, ARRAY[n]), array_fill(0::bigint, ARRAY[n]), array_fill(0, ARRAY[n]));
END $$;
CREATE FUNCTION haru.resend_mail(p_ids bigint[], p_reason text, p_now timestamp with time zone) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
DECLARE
    changes haru.lane_change[];
    queued bigint;
BEGIN
    WITH chosen AS (
        SELECT d.id, d.status, d.reason, d.finished_at, m.resend_unknown, greatest(m.send_at, p_now) AS due_at
        FROM haru.deliveries d JOIN haru.mail m ON m.id = d.id
        WHERE d.id = ANY (p_ids) AND d.status <> 'queued' AND (m.content IS NOT NULL OR m.body_id IS NOT NULL)
        ORDER BY d.id FOR NO KEY UPDATE OF d
    ), unexpired AS (
        UPDATE haru.mail SET expires_at = NULL WHERE id IN (SELECT id FROM chosen WHERE status = 'expired')
    ), told AS (
        INSERT INTO haru.mail_events (mail_id, at, text)
        SELECT id, finished_at, status || ': ' || reason FROM chosen WHERE status <> 'unknown'
        UNION ALL SELECT id, p_now, p_reason FROM chosen
    ), done AS (
        UPDATE haru.deliveries d SET status = 'queued', reason = '', due_at = chosen.due_at, finished_at = NULL, claim = 0,
            attempts = 0, interruptions = 0, may_resend = chosen.resend_unknown, alerted = false
        FROM chosen WHERE d.id = chosen.id RETURNING d.lane_id, d.due_at
    )
    SELECT ARRAY(SELECT (lane_id, count(*), min(due_at))::haru.lane_change FROM done GROUP BY lane_id), count(*)
    INTO changes, queued FROM done;
    PERFORM haru.note_mail(changes);
    RETURN queued;
END $$;
CREATE FUNCTION haru.send_email(message jsonb) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
    payload text := message::text;
BEGIN
    IF jsonb_typeof(message) IS DISTINCT FROM 'object' THEN
        RAISE invalid_parameter_value USING MESSAGE = 'haru.send_email takes a JSON object: one message, or {"messages": [...]}';
    ELSIF octet_length(payload) > 32 * 1024 * 1024 THEN
        RAISE program_limit_exceeded USING MESSAGE = 'haru.send_email takes 32 MiB of JSON at most; split the batch';
    ELSIF jsonb_typeof(message -> 'messages') = 'array' AND jsonb_array_length(message -> 'messages') > 10000 THEN
        RAISE program_limit_exceeded USING MESSAGE = 'haru.send_email takes 10,000 messages at most; split the batch';
    END IF;
    INSERT INTO haru.inbox (payload) VALUES (payload);
END $$;
CREATE FUNCTION haru.settle_lease(p_lease interval, p_now timestamp with time zone) RETURNS integer
    LANGUAGE plpgsql
    SET jit TO 'off'
    AS $$
DECLARE
    dead haru.leases;
    ids bigint[];
    n integer;
BEGIN
    SELECT l.* INTO dead FROM haru.leases l, haru.sweeps s
    WHERE l.expires_at < clock_timestamp() AND s.steady_since < clock_timestamp() - p_lease LIMIT 1;
    IF NOT FOUND THEN
        RETURN NULL;
    END IF;
    -- The scan passes all waiting mail, so it comes before the lock that would stop the transport.
    ids := ARRAY(SELECT id FROM haru.deliveries WHERE status = 'queued' AND claim = dead.token);
    PERFORM haru.lock_transport(dead.transport);
    DELETE FROM haru.leases WHERE token = dead.token AND expires_at = dead.expires_at;
    IF NOT FOUND THEN
        RETURN 0;
    END IF;
    n := cardinality(ids);
    PERFORM haru.record_results(dead.token, dead.transport, p_now, true, ids, array_fill('unknown'::text, ARRAY[n]),
        array_fill(format('worker %s stopped answering while it held this mail', dead.worker), ARRAY[n]),
        array_fill(0::bigint, ARRAY[n]), array_fill(1, ARRAY[n]));
    RETURN n;
END $$;
CREATE FUNCTION haru.settle_run(run_id text, claim integer, new_status text, ending text, new_result text, new_error text, at timestamp with time zone, retry_at timestamp with time zone, worked bigint, stop_error text, alerts jsonb) RETURNS text
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    AS $$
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
CREATE FUNCTION haru.start_wakes(p_lanes integer[], p_now timestamp with time zone) RETURNS json
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    AS $$
DECLARE
    wakes json;
BEGIN
    WITH woken AS (
        UPDATE haru.lanes SET generation = generation + 1, has_task = true, running = false,
                              wake_at = greatest(wake_at, p_now), untaken = untaken + 1
        WHERE id = ANY (ARRAY(SELECT id FROM haru.lanes WHERE id = ANY (p_lanes) AND NOT has_task AND wake_at IS NOT NULL
                              FOR NO KEY UPDATE SKIP LOCKED))
        RETURNING id AS lane, generation, wake_at AS at, sender, class, calendar, waiting, untaken > 1 AS replaces,
                  CASE WHEN hold_until >= wake_at THEN hold_reason ELSE '' END AS reason
    )
    SELECT coalesce(json_agg(woken), '[]') INTO wakes FROM woken;
    RETURN wakes;
END $$;
CREATE FUNCTION haru.wake_lanes(p_now timestamp with time zone, p_overdue timestamp with time zone, p_fingerprint text) RETURNS json
    LANGUAGE plpgsql
    AS $$
DECLARE
    stamp text := p_fingerprint || ':' || (SELECT epoch FROM haru.mail_state);
BEGIN
    UPDATE haru.lanes SET has_task = false, wake_at = p_now WHERE id = ANY (ARRAY(
        SELECT id FROM haru.lanes
        WHERE wake_at < p_overdue OR hold_kind <> '' AND hold_stamp <> stamp AND NOT running AND wake_at > p_now
        FOR NO KEY UPDATE SKIP LOCKED));
    RETURN haru.start_wakes(ARRAY(SELECT id FROM haru.lanes WHERE NOT has_task AND wake_at IS NOT NULL), p_now);
END $$;
CREATE TABLE haru.alert_channels (
    name text NOT NULL,
    due_at timestamp with time zone DEFAULT '1970-01-01 00:00:00+00'::timestamp with time zone NOT NULL,
    streak integer DEFAULT 0 NOT NULL,
    turn bigint DEFAULT 0 NOT NULL
);
CREATE TABLE haru.alerts (
    id bigint NOT NULL,
    key text NOT NULL,
    level text NOT NULL,
    title text NOT NULL,
    text text NOT NULL,
    raised_at timestamp with time zone NOT NULL,
    CONSTRAINT alerts_level_check CHECK ((level = ANY (ARRAY['info'::text, 'warning'::text, 'failure'::text])))
);
ALTER TABLE haru.alerts ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME haru.alerts_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE haru.bodies (
    id bigint NOT NULL,
    content text NOT NULL
);
ALTER TABLE ONLY haru.bodies ALTER COLUMN content SET STORAGE EXTERNAL;
ALTER TABLE haru.bodies ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME haru.bodies_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE haru.bookmarks (
    schedule text NOT NULL,
    table_name text NOT NULL,
    block bigint NOT NULL,
    item integer NOT NULL,
    part bigint NOT NULL
);
CREATE TABLE haru.calendar_days (
    calendar text NOT NULL,
    day date NOT NULL,
    open boolean NOT NULL,
    note text NOT NULL
);
CREATE TABLE haru.daily_counts (
    day date NOT NULL,
    scope text NOT NULL,
    name text NOT NULL,
    ordinary bigint DEFAULT 0 NOT NULL,
    transactional bigint DEFAULT 0 NOT NULL,
    exhausted boolean DEFAULT false NOT NULL,
    CONSTRAINT daily_counts_scope_check CHECK ((scope = ANY (ARRAY['sender'::text, 'transport'::text])))
)
WITH (fillfactor='30');
CREATE TABLE haru.deliveries (
    id bigint NOT NULL,
    due_at timestamp with time zone NOT NULL,
    finished_at timestamp with time zone,
    claim bigint DEFAULT 0 NOT NULL,
    lane_id integer,
    charged_day date DEFAULT '1970-01-01'::date NOT NULL,
    attempts smallint DEFAULT 0 NOT NULL,
    interruptions smallint DEFAULT 0 NOT NULL,
    may_resend boolean DEFAULT false NOT NULL,
    alerted boolean DEFAULT false NOT NULL,
    status text DEFAULT 'queued'::text NOT NULL COLLATE pg_catalog."C",
    reason text DEFAULT ''::text NOT NULL
)
WITH (fillfactor='45', autovacuum_vacuum_scale_factor='0.02', autovacuum_vacuum_threshold='50000');
CREATE TABLE haru.erasures (
    id bigint NOT NULL,
    at timestamp with time zone NOT NULL,
    schedule text NOT NULL,
    run_id text NOT NULL,
    table_name text NOT NULL,
    action text NOT NULL,
    columns text[] NOT NULL,
    accounts integer NOT NULL,
    keys text[],
    related_rows jsonb NOT NULL,
    mails bigint NOT NULL,
    CONSTRAINT erasures_action_check CHECK ((action = ANY (ARRAY['anonymize'::text, 'delete'::text])))
);
ALTER TABLE haru.erasures ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME haru.erasures_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE haru.hourly_counts (
    hour timestamp with time zone NOT NULL,
    transport text NOT NULL,
    sent bigint NOT NULL,
    failed bigint NOT NULL
)
WITH (fillfactor='30');
CREATE TABLE haru.idle_accounts (
    table_name text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL,
    last_active timestamp with time zone,
    stage integer DEFAULT 0 NOT NULL,
    days_left integer DEFAULT 0 NOT NULL,
    dormant_on timestamp with time zone,
    issued_at timestamp with time zone,
    mail_key text COLLATE pg_catalog."C",
    address_digest text,
    owed_by text,
    promised_until timestamp with time zone,
    unreachable_since timestamp with time zone,
    dormant_since timestamp with time zone,
    first_seen boolean DEFAULT false NOT NULL,
    anonymized_at timestamp with time zone
)
WITH (fillfactor='50');
CREATE TABLE haru.inbox (
    id bigint NOT NULL,
    taken_until timestamp with time zone DEFAULT '1970-01-01 00:00:00+00'::timestamp with time zone NOT NULL,
    payload text NOT NULL
);
ALTER TABLE ONLY haru.inbox ALTER COLUMN payload SET STORAGE EXTERNAL;
ALTER TABLE haru.inbox ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME haru.inbox_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE haru.lanes (
    id integer NOT NULL,
    sender text NOT NULL COLLATE pg_catalog."C",
    class text NOT NULL,
    calendar text NOT NULL,
    rank integer NOT NULL,
    transport text NOT NULL,
    waiting bigint DEFAULT 0 NOT NULL,
    head_due timestamp with time zone,
    head_id bigint DEFAULT 0 NOT NULL,
    generation bigint DEFAULT 0 NOT NULL,
    wake_at timestamp with time zone,
    has_task boolean DEFAULT false NOT NULL,
    untaken bigint DEFAULT 0 NOT NULL,
    running boolean DEFAULT false NOT NULL,
    hold_kind text DEFAULT ''::text NOT NULL,
    hold_reason text DEFAULT ''::text NOT NULL,
    hold_until timestamp with time zone,
    hold_stamp text DEFAULT ''::text NOT NULL
)
WITH (fillfactor='30');
ALTER TABLE haru.lanes ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME haru.lanes_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE haru.leases (
    token bigint NOT NULL,
    transport text NOT NULL,
    worker text NOT NULL,
    expires_at timestamp with time zone NOT NULL
);
CREATE TABLE haru.mail (
    id bigint NOT NULL,
    created_at timestamp with time zone NOT NULL,
    send_at timestamp with time zone,
    expires_at timestamp with time zone,
    fingerprint bigint NOT NULL,
    body_id bigint,
    lane_id integer,
    resend_unknown boolean NOT NULL,
    sender text COLLATE pg_catalog."C",
    key text COLLATE pg_catalog."C",
    recipient text NOT NULL COLLATE pg_catalog."C",
    display_name text NOT NULL,
    guard_schedule text NOT NULL,
    guard_subject text NOT NULL,
    content text
)
WITH (toast_tuple_target='8160');
CREATE TABLE haru.mail_events (
    id bigint NOT NULL,
    mail_id bigint NOT NULL,
    at timestamp with time zone NOT NULL,
    text text NOT NULL
);
ALTER TABLE haru.mail_events ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME haru.mail_events_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE SEQUENCE haru.mail_ids
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
CREATE TABLE haru.mail_state (
    only_row boolean DEFAULT true NOT NULL,
    secret text NOT NULL,
    epoch bigint DEFAULT 1 NOT NULL,
    cleared_until timestamp with time zone DEFAULT '1970-01-01 00:00:00+00'::timestamp with time zone NOT NULL,
    CONSTRAINT mail_state_only_row_check CHECK (only_row)
);
CREATE VIEW haru.messages AS
 SELECT m.id,
    m.key,
    m.recipient,
    m.sender,
    l.class,
    l.calendar,
        CASE
            WHEN ((d.status = 'queued'::text) AND (d.claim <> 0)) THEN 'sending'::text
            ELSE d.status
        END AS status,
        CASE
            WHEN (d.status <> 'queued'::text) THEN d.reason
            WHEN (d.claim <> 0) THEN 'on its way to the relay'::text
            WHEN (d.reason <> ''::text) THEN d.reason
            WHEN (d.due_at > now()) THEN 'waiting for its send_at'::text
            WHEN (l.hold_reason <> ''::text) THEN l.hold_reason
            ELSE 'waiting for its turn'::text
        END AS reason,
    d.attempts,
    m.created_at,
    d.due_at,
    m.expires_at,
    d.finished_at
   FROM ((haru.mail m
     JOIN haru.deliveries d ON ((d.id = m.id)))
     LEFT JOIN haru.lanes l ON ((l.id = d.lane_id)));
CREATE TABLE haru.owed_alerts (
    key text NOT NULL,
    level text NOT NULL,
    title text NOT NULL,
    text text NOT NULL
);
ALTER TABLE haru.runs ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME haru.runs_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE haru.schedule_audit (
    seq bigint NOT NULL,
    at timestamp with time zone NOT NULL,
    actor text NOT NULL,
    action text NOT NULL,
    schedule_id text NOT NULL,
    detail text NOT NULL
);
ALTER TABLE haru.schedule_audit ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME haru.schedule_audit_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE haru.schedules (
    id text NOT NULL,
    version integer NOT NULL,
    spec jsonb NOT NULL,
    name text GENERATED ALWAYS AS ((spec ->> 'name'::text)) STORED COLLATE pg_catalog."C",
    enabled boolean GENERATED ALWAYS AS (((spec ->> 'enabled'::text))::boolean) STORED,
    cron text GENERATED ALWAYS AS ((spec ->> 'cron'::text)) STORED,
    timezone text GENERATED ALWAYS AS ((spec ->> 'timezone'::text)) STORED,
    sort_order integer GENERATED ALWAYS AS (((spec ->> 'sort_order'::text))::integer) STORED,
    job text NOT NULL,
    copied jsonb,
    settled_through timestamp with time zone NOT NULL,
    look_at timestamp with time zone,
    created_at timestamp with time zone NOT NULL,
    created_by text NOT NULL,
    updated_at timestamp with time zone NOT NULL,
    updated_by text NOT NULL
);
CREATE TABLE haru.schema_versions (
    id integer NOT NULL,
    version_id bigint NOT NULL,
    is_applied boolean NOT NULL,
    tstamp timestamp without time zone DEFAULT now() NOT NULL
);
ALTER TABLE haru.schema_versions ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME haru.schema_versions_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE haru.sender_pauses (
    sender text NOT NULL,
    transactional_too boolean NOT NULL,
    since timestamp with time zone NOT NULL
);
CREATE TABLE haru.suppressions (
    digest bytea NOT NULL,
    cause text NOT NULL,
    address text COLLATE pg_catalog."C",
    detail text NOT NULL,
    created_at timestamp with time zone NOT NULL,
    CONSTRAINT suppressions_cause_check CHECK ((cause = ANY (ARRAY['hard_bounce'::text, 'complaint'::text, 'unsubscribe'::text, 'manual'::text])))
);
CREATE TABLE haru.sweeps (
    only_row boolean DEFAULT true NOT NULL,
    last_at timestamp with time zone NOT NULL,
    steady_since timestamp with time zone NOT NULL,
    CONSTRAINT sweeps_only_row_check CHECK (only_row)
);
CREATE TABLE haru.undelivered_alerts (
    alert_id bigint NOT NULL,
    channel text NOT NULL
);
CREATE TABLE public.accounts (
    id bigint NOT NULL,
    email text,
    status text,
    created_at timestamp with time zone,
    last_login_at timestamp with time zone
);
CREATE TABLE public.products (
    id bigint NOT NULL,
    deleted_at timestamp with time zone
);
INSERT INTO haru.bodies OVERRIDING SYSTEM VALUE VALUES (1, '{"subject":"안내","text":"t","attachments":[{"filename":"stored.bin","content":"aGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFy"}]}');
INSERT INTO haru.bodies OVERRIDING SYSTEM VALUE VALUES (2, '{"subject":"안내","text":"t","attachments":[{"filename":"stored.bin","content":"aGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFyaGFy"}]}');
INSERT INTO haru.bookmarks VALUES ('purge', 'public.products', 0, 0, 0);
INSERT INTO haru.bookmarks VALUES ('dormancy', 'public.accounts', 0, 0, 0);
INSERT INTO haru.calendar_days VALUES ('KR', '2049-08-03', false, '');
INSERT INTO haru.daily_counts VALUES ('2027-01-04', 'sender', 'capped', 1, 0, false);
INSERT INTO haru.daily_counts VALUES ('2027-01-04', 'sender', 'default', 3, 0, false);
INSERT INTO haru.daily_counts VALUES ('2027-01-04', 'transport', 'relay', 4, 0, false);
INSERT INTO haru.deliveries VALUES (1, '2027-01-04 13:06:52.762098+00', '2027-01-04 13:06:52.779712+00', 0, 1, '2027-01-04', 1, 0, false, false, 'sent', 'accepted: 250 2.0.0 queued');
INSERT INTO haru.deliveries VALUES (2, '2027-01-04 13:06:52.796929+00', '2027-01-04 13:06:52.82475+00', 0, 2, '2027-01-04', 1, 0, false, false, 'sent', 'accepted: 250 2.0.0 queued');
INSERT INTO haru.deliveries VALUES (3, '2027-01-04 13:06:52.796929+00', '2027-01-04 13:06:52.82475+00', 0, 2, '2027-01-04', 1, 0, false, false, 'sent', 'accepted: 250 2.0.0 queued');
INSERT INTO haru.deliveries VALUES (4, '2027-01-04 13:06:52.796929+00', '2027-01-04 13:06:52.82475+00', 0, 2, '2027-01-04', 1, 0, false, false, 'sent', 'accepted: 250 2.0.0 queued');
INSERT INTO haru.deliveries VALUES (5, '2027-01-04 13:06:53.064249+00', '2027-01-04 13:06:53.064249+00', 0, NULL, '1970-01-01', 0, 0, false, false, 'failed', 'refused: subject: is required');
INSERT INTO haru.deliveries VALUES (6, '2027-01-04 13:06:53.101759+00', NULL, 0, 2, '1970-01-01', 0, 0, false, false, 'queued', '');
INSERT INTO haru.deliveries VALUES (7, '2027-01-04 13:06:53.101759+00', NULL, 0, 2, '1970-01-01', 0, 0, false, false, 'queued', '');
INSERT INTO haru.deliveries VALUES (8, '2027-01-04 13:06:53.101759+00', NULL, 0, 2, '1970-01-01', 0, 0, false, false, 'queued', '');
INSERT INTO haru.deliveries VALUES (9, '2027-01-04 13:06:53.103646+00', NULL, 0, 2, '1970-01-01', 0, 0, false, false, 'queued', '');
INSERT INTO haru.hourly_counts VALUES ('2027-01-04 13:00:00+00', 'relay', 4, 0);
INSERT INTO haru.idle_accounts VALUES ('public.accounts', '1', '2020-01-01 00:00:00+00', 30, 30, '2027-02-03 13:06:52.761055+00', '2027-01-04 13:06:52.761055+00', 'dormancy:JDCY5IXM3KWCT4MHSKBNVXWTCE:0', '1d8d3535c65b18e4', NULL, NULL, NULL, NULL, false, NULL);
INSERT INTO haru.inbox OVERRIDING SYSTEM VALUE VALUES (2, '1970-01-01 00:00:00+00', '{"to": "inbox@example.com", "text": "t", "subject": "s"}');
INSERT INTO haru.lanes OVERRIDING SYSTEM VALUE VALUES (1, 'capped', 'bulk', 'open', 2, 'relay', 0, NULL, 0, 1, NULL, false, 0, false, '', '', NULL, '');
INSERT INTO haru.lanes OVERRIDING SYSTEM VALUE VALUES (2, 'default', 'business', 'open', 1, 'relay', 4, '2027-01-04 13:06:53.101759+00', 0, 2, '2027-01-04 13:06:53.101759+00', true, 1, false, '', '', NULL, '');
INSERT INTO haru.mail VALUES (1, '2027-01-04 13:06:52.762098+00', NULL, NULL, 5052173369640978178, NULL, 1, false, 'capped', 'dormancy:JDCY5IXM3KWCT4MHSKBNVXWTCE:0', 'idle@example.com', '', 'dormancy', 'dormancy:JDCY5IXM3KWCT4MHSKBNVXWTCE:0 1', '{"subject":"[휴면 예정 안내] {{.dormant_on}} 이후 계정이 휴면 상태로 전환됩니다","template":"account/dormancy_warning","data":{"days_left":30,"dormant_on":"2027-02-03","email":"idle@example.com","login_url":"","name":""}}');
INSERT INTO haru.mail VALUES (2, '2027-01-04 13:06:52.796929+00', NULL, NULL, 8844332056508684342, NULL, 2, false, 'default', 'text', 'sent1@example.com', '김하나', '', '', '{"subject":"안내","text":"stored text","headers":{"X-Order":"1042"}}');
INSERT INTO haru.mail VALUES (3, '2027-01-04 13:06:52.796929+00', NULL, NULL, 1361288982183639270, NULL, 2, false, 'default', 'template', 'sent2@example.com', '', '', '', '{"subject":"안내","template":"news","data":{"n":1.50,"name":"Stored"}}');
INSERT INTO haru.mail VALUES (4, '2027-01-04 13:06:52.796929+00', NULL, NULL, 8033675507685085781, 1, 2, false, 'default', 'large', 'sent3@example.com', '', '', '', NULL);
INSERT INTO haru.mail VALUES (5, '2027-01-04 13:06:53.064249+00', NULL, NULL, 0, NULL, NULL, false, NULL, NULL, 'refused@example.com', '', '', '', NULL);
INSERT INTO haru.mail VALUES (6, '2027-01-04 13:06:53.101759+00', NULL, NULL, 8844332056508684342, NULL, 2, false, 'default', 'text', 'waiting1@example.com', '김하나', '', '', '{"subject":"안내","text":"stored text","headers":{"X-Order":"1042"}}');
INSERT INTO haru.mail VALUES (7, '2027-01-04 13:06:53.101759+00', NULL, NULL, 1361288982183639270, NULL, 2, false, 'default', 'template', 'waiting2@example.com', '', '', '', '{"subject":"안내","template":"news","data":{"n":1.50,"name":"Stored"}}');
INSERT INTO haru.mail VALUES (8, '2027-01-04 13:06:53.101759+00', NULL, NULL, 8033675507685085781, 2, 2, false, 'default', 'large', 'waiting3@example.com', '', '', '', NULL);
INSERT INTO haru.mail VALUES (9, '2027-01-04 13:06:53.103646+00', NULL, NULL, -764837226327543278, NULL, 2, false, 'default', NULL, 'suppressed@example.com', '', '', '', '{"subject":"s","text":"t"}');
INSERT INTO haru.mail_state VALUES (true, '729c8b7e-3e78-4847-8670-e65b1a380717a4e54908-c4fc-413e-9ebe-ce881bd74caa', 3, '1970-01-01 00:00:00+00');
INSERT INTO haru.runs OVERRIDING SYSTEM VALUE VALUES ('e8040da163e6da3058bd32b46ecf1eb6', 1, 'purge', '{"cron": "", "name": "purge", "target": "all", "crawler": false, "enabled": true, "calendar": "", "catch_up": true, "timezone": "", "on_closed": "skip", "sort_order": 0, "job_logging": true, "max_retries": 3, "retry_delay": "5s", "script_data": "return container.getComponent(\"purge\").execute(executor);", "script_type": "javascript", "max_duration": "30m0s"}', true, 'ok', 'root on pod', false, '2027-01-04 13:06:52.635794+00', '2027-01-04 13:06:52.635794+00', '2027-01-04 13:06:52.657452+00', '2027-01-04 13:06:52.670314+00', 10, false, 0, 0, false, '2027-01-04 13:06:52.670314+00', 1, 'pod:1603:p4hc', NULL, 'product:purge', false, 1, 0, 0, false, 'deleted 3 rows from products in 1 batches', '', '{"batches": 1, "deleted": 3, "skipped": 0, "related_deleted": 0}', '{"": {"At": {"item": 0, "part": 0, "block": 0}, "Held": null, "Rows": 3, "Start": {"item": 0, "part": 0, "block": 0}, "Table": "public.products", "Capped": false, "Batches": 1, "Wrapped": false, "Children": null, "Detached": null, "Finished": true, "Unsettled": false, "RowsBefore": 0}}', '{"purge": {"pause": "100ms", "table": "products", "log_name": "product_permanent_delete", "batch_size": 1000, "lock_timeout": "2s", "retention_days": 7, "deleted_at_column": "deleted_at", "statement_timeout": "10s"}}', '[{"at": "2027-01-04T13:06:52.660858217Z", "name": "batch_permanent_delete_started", "fields": {"scheduled_time": "2027-01-04T12:06:52.635794-01:00"}}, {"at": "2027-01-04T13:06:52.670072765Z", "name": "batch_permanent_delete_completed", "fields": {"duration": "13ms", "total_deleted": 3}}]', '[]');
INSERT INTO haru.runs OVERRIDING SYSTEM VALUE VALUES ('cfe6ee1a592cc0ffd317397bc8b1ced0', 2, 'dormancy', '{"cron": "", "name": "dormancy", "target": "all", "crawler": false, "enabled": true, "calendar": "", "catch_up": true, "timezone": "", "on_closed": "skip", "sort_order": 0, "job_logging": true, "max_retries": 3, "retry_delay": "5s", "script_data": "return container.getComponent(\"dormancy\").execute(executor);", "script_type": "javascript", "max_duration": "30m0s"}', true, 'ok', 'root on pod', false, '2027-01-04 13:06:52.713572+00', '2027-01-04 13:06:52.713572+00', '2027-01-04 13:06:52.751966+00', '2027-01-04 13:06:52.770907+00', 18, false, 0, 0, false, '2027-01-04 13:06:52.770907+00', 1, 'pod:1603:p4hc', NULL, 'account:dormancy', false, 1, 0, 0, false, '1 accounts warned, 0 turned dormant, 0 unreachable', '', '{"warned": 1, "batches": 1, "dormant": 0, "skipped": 0, "related_deleted": 0}', '{"": {"At": {"item": 0, "part": 0, "block": 0}, "Held": null, "Rows": 0, "Start": {"item": 0, "part": 0, "block": 0}, "Table": "public.accounts", "Capped": false, "Batches": 1, "Wrapped": false, "Children": null, "Detached": null, "Finished": true, "Unsettled": false, "RowsBefore": 0}}', '{"dormancy": {"pause": "0s", "table": "accounts", "sender": "capped", "login_url": "", "batch_size": 500, "unreachable": "keep", "active_value": "active", "email_column": "email", "lock_timeout": "2s", "warning_days": [30], "dormancy_days": 365, "dormant_value": "dormant", "status_column": "status", "send_completed": false, "warning_subject": "[휴면 예정 안내] {{.dormant_on}} 이후 계정이 휴면 상태로 전환됩니다", "warning_template": "account/dormancy_warning", "completed_subject": "[휴면 전환 안내] 계정이 휴면 상태로 전환되었습니다", "statement_timeout": "10s", "completed_template": "account/dormancy_completed", "last_active_columns": ["last_login_at", "created_at"]}}', '[]', '[]');
INSERT INTO haru.schedule_audit OVERRIDING SYSTEM VALUE VALUES (1, '2027-01-04 13:06:52.517046+00', 'config.json', 'create', 'data-retention', 'data-retention');
INSERT INTO haru.schedule_audit OVERRIDING SYSTEM VALUE VALUES (2, '2027-01-04 13:06:52.518203+00', 'config.json', 'create', 'dormancy', 'dormancy');
INSERT INTO haru.schedule_audit OVERRIDING SYSTEM VALUE VALUES (3, '2027-01-04 13:06:52.518837+00', 'config.json', 'create', 'mail-history', 'mail-history');
INSERT INTO haru.schedule_audit OVERRIDING SYSTEM VALUE VALUES (4, '2027-01-04 13:06:52.51949+00', 'config.json', 'create', 'purge', 'purge');
INSERT INTO haru.schedule_audit OVERRIDING SYSTEM VALUE VALUES (5, '2027-01-04 13:06:52.519999+00', 'config.json', 'create', 'run-history', 'run-history');
INSERT INTO haru.schedule_audit OVERRIDING SYSTEM VALUE VALUES (6, '2027-01-04 13:06:52.635798+00', 'root on pod', 'start', 'purge', 'e8040da163e6da3058bd32b46ecf1eb6');
INSERT INTO haru.schedule_audit OVERRIDING SYSTEM VALUE VALUES (7, '2027-01-04 13:06:52.713573+00', 'root on pod', 'start', 'dormancy', 'cfe6ee1a592cc0ffd317397bc8b1ced0');
INSERT INTO haru.schedule_audit OVERRIDING SYSTEM VALUE VALUES (8, '2027-01-04 13:06:52.793176+00', 'api from 127.0.0.1', 'create', 'b809ab233be3bc852394bb97ff96feab', 'Made by API');
INSERT INTO haru.schedules VALUES ('data-retention', 1, '{"cron": "30 2 * * *", "name": "data-retention", "target": "all", "crawler": false, "enabled": false, "calendar": "", "catch_up": true, "timezone": "", "on_closed": "skip", "sort_order": 0, "job_logging": true, "max_retries": 3, "retry_delay": "5s", "script_data": "return container.getComponent(\"data-retention\").execute(executor);", "script_type": "javascript", "max_duration": "30m0s"}', DEFAULT, DEFAULT, DEFAULT, DEFAULT, DEFAULT, 'data-retention', '{"cron": "30 2 * * *", "enabled": false, "calendar": "", "catch_up": true, "timezone": "", "on_closed": "skip", "max_retries": 3, "retry_delay": "5s", "max_duration": "30m0s"}', '2027-01-04 13:06:52.517046+00', NULL, '2027-01-04 13:06:52.517046+00', 'config.json', '2027-01-04 13:06:52.517046+00', 'config.json');
INSERT INTO haru.schedules VALUES ('dormancy', 1, '{"cron": "", "name": "dormancy", "target": "all", "crawler": false, "enabled": true, "calendar": "", "catch_up": true, "timezone": "", "on_closed": "skip", "sort_order": 0, "job_logging": true, "max_retries": 3, "retry_delay": "5s", "script_data": "return container.getComponent(\"dormancy\").execute(executor);", "script_type": "javascript", "max_duration": "30m0s"}', DEFAULT, DEFAULT, DEFAULT, DEFAULT, DEFAULT, 'dormancy', '{"cron": "", "enabled": true, "calendar": "", "catch_up": true, "timezone": "", "on_closed": "skip", "max_retries": 3, "retry_delay": "5s", "max_duration": "30m0s"}', '2027-01-04 13:06:52.518203+00', NULL, '2027-01-04 13:06:52.518203+00', 'config.json', '2027-01-04 13:06:52.518203+00', 'config.json');
INSERT INTO haru.schedules VALUES ('mail-history', 1, '{"cron": "20 4 * * *", "name": "mail-history", "target": "all", "crawler": false, "enabled": false, "calendar": "", "catch_up": true, "timezone": "", "on_closed": "skip", "sort_order": 0, "job_logging": true, "max_retries": 3, "retry_delay": "5s", "script_data": "return container.getComponent(\"mail-history\").execute(executor);", "script_type": "javascript", "max_duration": "30m0s"}', DEFAULT, DEFAULT, DEFAULT, DEFAULT, DEFAULT, 'mail-history', '{"cron": "20 4 * * *", "enabled": false, "calendar": "", "catch_up": true, "timezone": "", "on_closed": "skip", "max_retries": 3, "retry_delay": "5s", "max_duration": "30m0s"}', '2027-01-04 13:06:52.518837+00', NULL, '2027-01-04 13:06:52.518837+00', 'config.json', '2027-01-04 13:06:52.518837+00', 'config.json');
INSERT INTO haru.schedules VALUES ('purge', 1, '{"cron": "", "name": "purge", "target": "all", "crawler": false, "enabled": true, "calendar": "", "catch_up": true, "timezone": "", "on_closed": "skip", "sort_order": 0, "job_logging": true, "max_retries": 3, "retry_delay": "5s", "script_data": "return container.getComponent(\"purge\").execute(executor);", "script_type": "javascript", "max_duration": "30m0s"}', DEFAULT, DEFAULT, DEFAULT, DEFAULT, DEFAULT, 'purge', '{"cron": "", "enabled": true, "calendar": "", "catch_up": true, "timezone": "", "on_closed": "skip", "max_retries": 3, "retry_delay": "5s", "max_duration": "30m0s"}', '2027-01-04 13:06:52.51949+00', NULL, '2027-01-04 13:06:52.51949+00', 'config.json', '2027-01-04 13:06:52.51949+00', 'config.json');
INSERT INTO haru.schedules VALUES ('run-history', 1, '{"cron": "10 4 * * *", "name": "run-history", "target": "all", "crawler": false, "enabled": false, "calendar": "", "catch_up": true, "timezone": "", "on_closed": "skip", "sort_order": 0, "job_logging": true, "max_retries": 3, "retry_delay": "5s", "script_data": "return container.getComponent(\"run-history\").execute(executor);", "script_type": "javascript", "max_duration": "30m0s"}', DEFAULT, DEFAULT, DEFAULT, DEFAULT, DEFAULT, 'run-history', '{"cron": "10 4 * * *", "enabled": false, "calendar": "", "catch_up": true, "timezone": "", "on_closed": "skip", "max_retries": 3, "retry_delay": "5s", "max_duration": "30m0s"}', '2027-01-04 13:06:52.519999+00', NULL, '2027-01-04 13:06:52.519999+00', 'config.json', '2027-01-04 13:06:52.519999+00', 'config.json');
INSERT INTO haru.schedules VALUES ('b809ab233be3bc852394bb97ff96feab', 1, '{"cron": "", "name": "Made by API", "target": "all", "crawler": false, "enabled": true, "calendar": "", "catch_up": true, "timezone": "", "on_closed": "skip", "sort_order": 0, "job_logging": true, "max_retries": 3, "retry_delay": "5s", "script_data": "return 6 * 7", "script_type": "javascript", "max_duration": "30m0s"}', DEFAULT, DEFAULT, DEFAULT, DEFAULT, DEFAULT, '', NULL, '2027-01-04 13:06:52.793176+00', NULL, '2027-01-04 13:06:52.793176+00', 'api from 127.0.0.1', '2027-01-04 13:06:52.793176+00', 'api from 127.0.0.1');
INSERT INTO haru.schema_versions VALUES (1, 0, true, '2027-01-04 13:06:52.455855');
INSERT INTO haru.schema_versions VALUES (2, 1, true, '2027-01-04 13:06:52.462129');
INSERT INTO haru.schema_versions VALUES (3, 2, true, '2027-01-04 13:06:52.462129');
INSERT INTO haru.schema_versions VALUES (4, 3, true, '2027-01-04 13:06:52.462129');
INSERT INTO haru.schema_versions VALUES (5, 4, true, '2027-01-04 13:06:52.462129');
INSERT INTO haru.schema_versions VALUES (6, 5, true, '2027-01-04 13:06:52.462129');
INSERT INTO haru.sender_pauses VALUES ('default', false, '2027-01-04 13:06:53.09907+00');
INSERT INTO haru.suppressions VALUES ('\x28005354c3439b3c7c582511b0a248623a3e9dd3900c49987c58b6033da4b0d1', 'manual', 'suppressed@example.com', '', '2027-01-04 13:06:52.580008+00');
INSERT INTO haru.sweeps VALUES (true, '2027-01-04 13:06:53.055658+00', '2027-01-04 13:06:53.055659+00');
INSERT INTO public.accounts VALUES (1, 'idle@example.com', 'active', '2020-01-01 00:00:00+00', '2020-01-01 00:00:00+00');
INSERT INTO public.products VALUES (1, '2026-12-29 13:06:37.108031+00');
INSERT INTO public.products VALUES (2, NULL);
INSERT INTO public.products VALUES (4, '2026-12-29 13:06:37.108031+00');
INSERT INTO public.products VALUES (5, NULL);
INSERT INTO public.products VALUES (7, '2026-12-29 13:06:37.108031+00');
INSERT INTO public.products VALUES (8, NULL);
SELECT pg_catalog.setval('haru.alerts_id_seq', 1, false);
SELECT pg_catalog.setval('haru.bodies_id_seq', 2, true);
SELECT pg_catalog.setval('haru.erasures_id_seq', 1, false);
SELECT pg_catalog.setval('haru.inbox_id_seq', 2, true);
SELECT pg_catalog.setval('haru.lanes_id_seq', 2, true);
SELECT pg_catalog.setval('haru.mail_events_id_seq', 1, false);
SELECT pg_catalog.setval('haru.mail_ids', 9, true);
SELECT pg_catalog.setval('haru.runs_seq_seq', 2, true);
SELECT pg_catalog.setval('haru.schedule_audit_seq_seq', 8, true);
SELECT pg_catalog.setval('haru.schema_versions_id_seq', 6, true);
ALTER TABLE ONLY haru.alert_channels
    ADD CONSTRAINT alert_channels_pkey PRIMARY KEY (name);
ALTER TABLE ONLY haru.alerts
    ADD CONSTRAINT alerts_key_key UNIQUE (key);
ALTER TABLE ONLY haru.alerts
    ADD CONSTRAINT alerts_pkey PRIMARY KEY (id);
ALTER TABLE ONLY haru.bodies
    ADD CONSTRAINT bodies_pkey PRIMARY KEY (id);
ALTER TABLE ONLY haru.bookmarks
    ADD CONSTRAINT bookmarks_pkey PRIMARY KEY (schedule, table_name);
ALTER TABLE ONLY haru.calendar_days
    ADD CONSTRAINT calendar_days_pkey PRIMARY KEY (calendar, day);
ALTER TABLE ONLY haru.daily_counts
    ADD CONSTRAINT daily_counts_pkey PRIMARY KEY (day, scope, name);
ALTER TABLE ONLY haru.deliveries
    ADD CONSTRAINT deliveries_pkey PRIMARY KEY (id);
ALTER TABLE ONLY haru.erasures
    ADD CONSTRAINT erasures_pkey PRIMARY KEY (id);
ALTER TABLE ONLY haru.hourly_counts
    ADD CONSTRAINT hourly_counts_pkey PRIMARY KEY (hour, transport);
ALTER TABLE ONLY haru.idle_accounts
    ADD CONSTRAINT idle_accounts_pkey PRIMARY KEY (table_name, key);
ALTER TABLE ONLY haru.inbox
    ADD CONSTRAINT inbox_pkey PRIMARY KEY (id);
ALTER TABLE ONLY haru.lanes
    ADD CONSTRAINT lanes_pkey PRIMARY KEY (id);
ALTER TABLE ONLY haru.lanes
    ADD CONSTRAINT lanes_sender_class_calendar_key UNIQUE (sender, class, calendar);
ALTER TABLE ONLY haru.leases
    ADD CONSTRAINT leases_pkey PRIMARY KEY (token);
ALTER TABLE ONLY haru.mail_events
    ADD CONSTRAINT mail_events_pkey PRIMARY KEY (mail_id, id);
ALTER TABLE ONLY haru.mail
    ADD CONSTRAINT mail_pkey PRIMARY KEY (id);
ALTER TABLE ONLY haru.mail_state
    ADD CONSTRAINT mail_state_pkey PRIMARY KEY (only_row);
ALTER TABLE ONLY haru.owed_alerts
    ADD CONSTRAINT owed_alerts_pkey PRIMARY KEY (key);
ALTER TABLE ONLY haru.runs
    ADD CONSTRAINT runs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY haru.schedule_audit
    ADD CONSTRAINT schedule_audit_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY haru.schedules
    ADD CONSTRAINT schedules_pkey PRIMARY KEY (id);
ALTER TABLE ONLY haru.schema_versions
    ADD CONSTRAINT schema_versions_pkey PRIMARY KEY (id);
ALTER TABLE ONLY haru.sender_pauses
    ADD CONSTRAINT sender_pauses_pkey PRIMARY KEY (sender);
ALTER TABLE ONLY haru.suppressions
    ADD CONSTRAINT suppressions_pkey PRIMARY KEY (digest, cause);
ALTER TABLE ONLY haru.sweeps
    ADD CONSTRAINT sweeps_pkey PRIMARY KEY (only_row);
ALTER TABLE ONLY haru.undelivered_alerts
    ADD CONSTRAINT undelivered_alerts_pkey PRIMARY KEY (alert_id, channel);
ALTER TABLE ONLY public.accounts
    ADD CONSTRAINT accounts_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.products
    ADD CONSTRAINT products_pkey PRIMARY KEY (id);
CREATE INDEX alerts_by_age ON haru.alerts USING btree (raised_at);
CREATE INDEX deliveries_finished ON haru.deliveries USING btree (finished_at) WHERE (finished_at IS NOT NULL);
CREATE INDEX deliveries_queue ON haru.deliveries USING btree (lane_id, due_at, id) WHERE (status = 'queued'::text);
CREATE INDEX deliveries_unalerted ON haru.deliveries USING btree (id) WHERE ((status = 'unknown'::text) AND (NOT alerted));
CREATE INDEX deliveries_unsent ON haru.deliveries USING btree (status, id) WHERE ((status <> 'queued'::text) AND (status <> 'sent'::text));
CREATE INDEX lanes_by_transport ON haru.lanes USING btree (transport, rank);
CREATE INDEX mail_body ON haru.mail USING btree (body_id) WHERE (body_id IS NOT NULL);
CREATE UNIQUE INDEX mail_key ON haru.mail USING btree (key, lower(recipient), sender) WHERE (key IS NOT NULL);
CREATE INDEX mail_recipient ON haru.mail USING btree (lower(recipient));
CREATE INDEX runs_by_schedule ON haru.runs USING btree (schedule_id, seq) INCLUDE (logged);
CREATE INDEX runs_in_order ON haru.runs USING btree (seq) INCLUDE (logged);
CREATE UNIQUE INDEX runs_never_overlap ON haru.runs USING btree (schedule_id) WHERE (status = ANY (ARRAY['pending'::text, 'running'::text]));
CREATE UNIQUE INDEX runs_once_per_tick ON haru.runs USING btree (schedule_id, scheduled_at) WHERE (started_by = ''::text);
CREATE UNIQUE INDEX runs_one_per_lock ON haru.runs USING btree (job_lock) WHERE ((status = 'running'::text) AND (job_lock IS NOT NULL));
CREATE INDEX runs_succeeded ON haru.runs USING btree (schedule_id, seq) WHERE ((status = 'ok'::text) AND (NOT dry_run));
CREATE INDEX schedules_by_look ON haru.schedules USING btree (look_at);
CREATE INDEX suppressions_newest ON haru.suppressions USING btree (created_at, digest);
ALTER TABLE ONLY haru.undelivered_alerts
    ADD CONSTRAINT undelivered_alerts_alert_id_fkey FOREIGN KEY (alert_id) REFERENCES haru.alerts(id) ON DELETE CASCADE;
GRANT USAGE ON SCHEMA haru TO PUBLIC;
REVOKE ALL ON FUNCTION haru.accept(p_now timestamp with time zone, p_lanes json, p_bodies text[], p_lane_numbers integer[], p_keys text[], p_recipients text[], p_names text[], p_contents text[], p_body_numbers integer[], p_fingerprints bigint[], p_send_ats bigint[], p_expires_ats bigint[], p_resends boolean[], p_guard_schedules text[], p_guard_subjects text[], OUT ids bigint[], OUT inserted bigint, OUT wakes json) FROM PUBLIC;
REVOKE ALL ON FUNCTION haru.address_digest(address text) FROM PUBLIC;
REVOKE ALL ON FUNCTION haru.charge(p_day date, p_scope text, p_name text, p_rank integer, p_mails bigint, p_exhausted boolean) FROM PUBLIC;
REVOKE ALL ON FUNCTION haru.claim(p_token bigint, p_transport text, p_now timestamp with time zone, p_day date, p_ask haru.claim_request) FROM PUBLIC;
REVOKE ALL ON FUNCTION haru.close_mail(p_ids bigint[], p_status text, p_reason text, p_now timestamp with time zone) FROM PUBLIC;
REVOKE ALL ON FUNCTION haru.drop_unused_bodies(p_bodies bigint[]) FROM PUBLIC;
REVOKE ALL ON FUNCTION haru.erase_mail(addresses text[]) FROM PUBLIC;
REVOKE ALL ON FUNCTION haru.exchange(p_token bigint, p_transport text, p_lease interval, p_now timestamp with time zone, p_day date, p_ids bigint[], p_statuses text[], p_reasons text[], p_dues bigint[], p_costs integer[], p_missing_mailboxes bigint[], p_asks json) FROM PUBLIC;
REVOKE ALL ON FUNCTION haru.from_micros(micros bigint) FROM PUBLIC;
REVOKE ALL ON FUNCTION haru.lock_transport(transport text) FROM PUBLIC;
REVOKE ALL ON FUNCTION haru.note_mail(p_changes haru.lane_change[]) FROM PUBLIC;
REVOKE ALL ON FUNCTION haru.open_turn(p_lane integer, p_generation bigint, p_lost_at timestamp with time zone) FROM PUBLIC;
REVOKE ALL ON FUNCTION haru.park(p_lane integer, p_generation bigint, p_now timestamp with time zone, p_transport text, p_kind text, p_reason text, p_until timestamp with time zone, p_stamp text) FROM PUBLIC;
REVOKE ALL ON FUNCTION haru.read_mail(p_ids bigint[]) FROM PUBLIC;
REVOKE ALL ON FUNCTION haru.record_results(p_token bigint, p_transport text, p_now timestamp with time zone, p_keep_claim boolean, p_ids bigint[], p_statuses text[], p_reasons text[], p_dues bigint[], p_costs integer[]) FROM PUBLIC;
REVOKE ALL ON FUNCTION haru.replace_lease(p_old bigint, p_new bigint, p_transport text, p_worker text, p_lease interval, p_now timestamp with time zone, p_held bigint[], p_lanes integer[]) FROM PUBLIC;
REVOKE ALL ON FUNCTION haru.resend_mail(p_ids bigint[], p_reason text, p_now timestamp with time zone) FROM PUBLIC;
REVOKE ALL ON FUNCTION haru.send_email(message jsonb) FROM PUBLIC;
REVOKE ALL ON FUNCTION haru.settle_lease(p_lease interval, p_now timestamp with time zone) FROM PUBLIC;
REVOKE ALL ON FUNCTION haru.start_wakes(p_lanes integer[], p_now timestamp with time zone) FROM PUBLIC;
REVOKE ALL ON FUNCTION haru.wake_lanes(p_now timestamp with time zone, p_overdue timestamp with time zone, p_fingerprint text) FROM PUBLIC;
