-- The steps that run thousands of times a second are functions: each is one round
-- trip, and keeps its plans even behind a pooler that has no prepared statements.
-- Their planner settings pin those plans to the indexes, since a queue's
-- statistics are wrong most of the time.
--
-- Locks are taken in this order: transport, deliveries, lanes by id, mail_state.

-- +goose Up
-- +goose StatementBegin

CREATE FUNCTION haru.address_digest(address text) RETURNS bytea LANGUAGE sql STABLE AS $$
    SELECT sha256(convert_to(lower(address COLLATE "C"), 'UTF8'))
$$;

-- Times travel in arrays as microseconds since 1970, with 0 for none.
CREATE FUNCTION haru.from_micros(micros bigint) RETURNS timestamptz LANGUAGE sql STABLE AS $$
    SELECT 'epoch'::timestamptz + nullif(micros, 0) * interval '1 microsecond'
$$;

CREATE FUNCTION haru.lock_transport(transport text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(hashtextextended('haru.transport:' || transport, 0));
END $$;

-- A lane's backlog changed by so many mails, and mail that is due then (if any) can be claimed.
CREATE TYPE haru.lane_change AS (lane integer, mails bigint, due timestamptz);

-- Takes each lane once. A running lane needs no task: parking waits for its row and then sees the mail.
CREATE FUNCTION haru.note_mail(p_changes haru.lane_change[]) RETURNS void
LANGUAGE plpgsql SET enable_seqscan = off SET plan_cache_mode = force_generic_plan SET jit = off AS $$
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

-- Starts a generation for each of the lanes that needs a task, and returns the tasks to enqueue.
CREATE FUNCTION haru.start_wakes(p_lanes integer[], p_now timestamptz) RETURNS json
LANGUAGE plpgsql SET enable_seqscan = off SET plan_cache_mode = force_generic_plan SET jit = off AS $$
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

-- The sweep's part: a new generation for each lane whose task is overdue or missing,
-- or whose hold was decided under other settings or rules.
CREATE FUNCTION haru.wake_lanes(p_now timestamptz, p_overdue timestamptz, p_fingerprint text) RETURNS json
LANGUAGE plpgsql AS $$
DECLARE
    stamp text := p_fingerprint || ':' || (SELECT epoch FROM haru.mail_state);
BEGIN
    UPDATE haru.lanes SET has_task = false, wake_at = p_now WHERE id = ANY (ARRAY(
        SELECT id FROM haru.lanes
        WHERE wake_at < p_overdue OR hold_kind <> '' AND hold_stamp <> stamp AND NOT running AND wake_at > p_now
        FOR NO KEY UPDATE SKIP LOCKED));
    RETURN haru.start_wakes(ARRAY(SELECT id FROM haru.lanes WHERE NOT has_task AND wake_at IS NOT NULL), p_now);
END $$;

CREATE FUNCTION haru.accept(
    p_now timestamptz, p_lanes json, p_bodies text[],
    p_lane_numbers integer[], p_keys text[], p_recipients text[], p_names text[], p_contents text[],
    p_body_numbers integer[], p_fingerprints bigint[], p_send_ats bigint[], p_expires_ats bigint[],
    p_resends boolean[], p_guard_schedules text[], p_guard_subjects text[],
    OUT ids bigint[], OUT inserted bigint, OUT wakes json)
LANGUAGE plpgsql SET enable_seqscan = off SET plan_cache_mode = force_generic_plan SET jit = off AS $$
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

CREATE FUNCTION haru.drop_unused_bodies(p_bodies bigint[]) RETURNS void LANGUAGE sql AS $$
    DELETE FROM haru.bodies b
    WHERE b.id = ANY (p_bodies) AND NOT EXISTS (SELECT FROM haru.mail m WHERE m.body_id = b.id)
$$;

-- Gives the lane's turn to the task of the current generation. Losing this commit only costs a sweep.
CREATE FUNCTION haru.open_turn(p_lane integer, p_generation bigint, p_lost_at timestamptz) RETURNS json
LANGUAGE plpgsql AS $$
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

-- Ends a turn: the lane goes idle, or sleeps until its first mail is due and the hold is over.
CREATE FUNCTION haru.park(
    p_lane integer, p_generation bigint, p_now timestamptz, p_transport text,
    p_kind text, p_reason text, p_until timestamptz, p_stamp text) RETURNS json
LANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off
SET plan_cache_mode = force_generic_plan SET jit = off AS $$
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

-- Adds p_mails to the day's count of a sender or transport, or with a negative number credits them back.
CREATE FUNCTION haru.charge(p_day date, p_scope text, p_name text, p_rank integer, p_mails bigint, p_exhausted boolean)
RETURNS void LANGUAGE plpgsql AS $$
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

-- Records what became of claimed mail. An unknown outcome is queued again if its policy still allows that.
-- p_costs is 1 where the try counts as an attempt and 2 where it counts as an interruption.
CREATE FUNCTION haru.record_results(
    p_token bigint, p_transport text, p_now timestamptz, p_keep_claim boolean,
    p_ids bigint[], p_statuses text[], p_reasons text[], p_dues bigint[], p_costs integer[]) RETURNS void
LANGUAGE plpgsql AS $$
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

-- Claims up to p_ask.mails of one lane, as far as the daily limits allow, and charges them.
-- What more urgent lanes are about to need of a limit is kept for them.
CREATE TYPE haru.claim_request AS (
    lane integer, sender text, rank integer, mails integer, after_due timestamptz, after_id bigint,
    sender_limit bigint, transport_limit bigint, reserve bigint);

CREATE FUNCTION haru.claim(p_token bigint, p_transport text, p_now timestamptz, p_day date, p_ask haru.claim_request)
RETURNS json LANGUAGE plpgsql AS $$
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

-- Renews the lease, records the last outcomes and claims the next mail, in one commit.
-- Returns NULL, having done nothing, if the lease is gone.
CREATE FUNCTION haru.exchange(
    p_token bigint, p_transport text, p_lease interval, p_now timestamptz, p_day date,
    p_ids bigint[], p_statuses text[], p_reasons text[], p_dues bigint[], p_costs integer[],
    p_missing_mailboxes bigint[], p_asks json) RETURNS json
LANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off
SET plan_cache_mode = force_generic_plan SET jit = off AS $$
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

CREATE FUNCTION haru.read_mail(p_ids bigint[]) RETURNS TABLE (
    id bigint, recipient text, display_name text, content text, body_id bigint, body_bytes integer, expires_at bigint,
    guard_schedule text, guard_subject text, suppressed text)
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET enable_bitmapscan = off
SET plan_cache_mode = force_generic_plan SET jit = off AS $$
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

-- Replaces a lease after an exchange whose reply never came, or after the lease was taken for dead.
-- The mail in p_held moves to the new lease; any other claim of the old one never reached the worker and is released.
-- A delayed exchange under the old token then finds no lease. It may be called again, also after the new lease ran out.
CREATE FUNCTION haru.replace_lease(
    p_old bigint, p_new bigint, p_transport text, p_worker text, p_lease interval, p_now timestamptz,
    p_held bigint[], p_lanes integer[]) RETURNS void
LANGUAGE plpgsql SET jit = off AS $$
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

-- Ends one lease that has run out; its mail becomes unknown. Returns how many, or NULL if no lease has.
-- After a gap in the sweeps nobody is judged for a full lease, since the gap may have been the database's.
CREATE FUNCTION haru.settle_lease(p_lease interval, p_now timestamptz) RETURNS integer
LANGUAGE plpgsql SET jit = off AS $$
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

-- Gives a final status to those of the mails that wait or are unknown. Returns how many.
CREATE FUNCTION haru.close_mail(p_ids bigint[], p_status text, p_reason text, p_now timestamptz) RETURNS bigint
LANGUAGE plpgsql AS $$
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

-- Puts finished or unknown mail at the end of its lane, if its content is still there. Returns how many.
CREATE FUNCTION haru.resend_mail(p_ids bigint[], p_reason text, p_now timestamptz) RETURNS bigint
LANGUAGE plpgsql AS $$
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

-- Removes addresses, with their keys and content, from the history, and cancels the mail that waits for them.
CREATE FUNCTION haru.erase_mail(addresses text[]) RETURNS bigint LANGUAGE plpgsql AS $$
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

-- The entry point for applications. It cannot see the settings, so the sweep validates the payload after the commit.
CREATE FUNCTION haru.send_email(message jsonb) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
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

-- With these, EXECUTE on send_email is all that an application's role needs, and all that it gets.
REVOKE ALL ON ALL FUNCTIONS IN SCHEMA haru FROM PUBLIC;
GRANT USAGE ON SCHEMA haru TO PUBLIC;

-- +goose StatementEnd
