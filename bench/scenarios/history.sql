-- Mail that was sent over the last 300 days; that of the last 30 still has its content.
-- Keys and addresses fall among those of new mail. Building the indexes afterwards is much quicker.
SET LOCAL maintenance_work_mem = '512MB';
CREATE TEMPORARY TABLE dropped ON COMMIT DROP AS
SELECT indexrelid::regclass::text AS name, pg_get_indexdef(indexrelid) AS definition FROM pg_index
WHERE indrelid IN ('haru.mail'::regclass, 'haru.deliveries'::regclass) AND NOT indisprimary;
DO $$ BEGIN EXECUTE (SELECT string_agg('DROP INDEX ' || name, ';') FROM dropped); END $$;

INSERT INTO haru.lanes (sender, class, calendar, rank, transport) VALUES ('default', 'business', 'KR', 1, 'sink');
INSERT INTO haru.mail (id, created_at, fingerprint, lane_id, resend_unknown, sender, key, recipient,
                       display_name, guard_schedule, guard_subject, content)
SELECT n, now() - (1 - n::float8 / :rows) * interval '300 days', n, (SELECT min(id) FROM haru.lanes), false, 'default',
       md5(n::text)::uuid::text,
       (ARRAY['kim', 'lee', 'park', 'choi', 'jung', 'kang', 'cho', 'yoon', 'seo', 'han'])[1 + n % 10]
           || '.' || to_hex(hashint4(n)) || '@old.example.com',
       '', '', '',
       CASE WHEN n > 0.9 * :rows THEN '{"subject":"{{.name}}님, 주문 {{.order}}의 배송이 시작되었습니다","template":"shipped",'
           || '"data":{"name":"김하나","order":"' || n || '","item":"무선 키보드","total":"39,000"}}' END
FROM (SELECT generate_series(1, :rows)) AS numbers (n);
INSERT INTO haru.deliveries (id, due_at, finished_at, lane_id, charged_day, attempts, status, reason)
SELECT id, created_at, created_at, lane_id, created_at::date, 1, 'sent', 'accepted: 250 2.0.0 queued' FROM haru.mail;
SELECT setval('haru.mail_ids', :rows);

DO $$ BEGIN EXECUTE (SELECT string_agg(definition, ';') FROM dropped); END $$;
