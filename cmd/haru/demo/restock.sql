-- Gives the purge something to do again, when it has taken all that was due.
INSERT INTO public.products (id, name, deleted_at)
SELECT (SELECT coalesce(max(id), 0) FROM public.products) + i, '단종 상품 ' || i, now() - interval '10 days'
FROM generate_series(1, 100) i
WHERE NOT EXISTS (SELECT FROM public.products WHERE deleted_at < now() - interval '7 days');
