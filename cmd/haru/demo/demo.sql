-- A small shop for the data jobs to work on. Running this again changes nothing.
DO $$
BEGIN
    IF to_regclass('public.products') IS NOT NULL THEN
        RETURN;
    END IF;

    CREATE TABLE public.products (
        id         bigint PRIMARY KEY,
        name       text NOT NULL,
        deleted_at timestamptz
    );
    CREATE INDEX ON public.products (deleted_at);
    CREATE TABLE public.product_images (
        product_id bigint NOT NULL REFERENCES public.products ON DELETE CASCADE,
        url        text NOT NULL
    );
    CREATE INDEX ON public.product_images (product_id);

    -- 2,500 are due, 500 were deleted too recently, and 2,000 are on sale.
    INSERT INTO public.products
    SELECT i, '상품 ' || i, CASE WHEN i <= 2500 THEN now() - interval '10 days' WHEN i <= 3000 THEN now() - interval '2 days' END
    FROM generate_series(1, 5000) i;
    INSERT INTO public.product_images SELECT id, 'https://example.com/images/' || id || '.jpg' FROM public.products;

    CREATE TABLE public.accounts (
        id            bigint PRIMARY KEY,
        email         text NOT NULL UNIQUE,
        name          text NOT NULL,
        phone         text,
        status        text NOT NULL,
        created_at    timestamptz NOT NULL,
        last_login_at timestamptz,
        dormant_at    timestamptz
    );
    CREATE TABLE public.account_addresses (
        account_id bigint NOT NULL REFERENCES public.accounts,
        address    text NOT NULL
    );
    CREATE INDEX ON public.account_addresses (account_id);

    -- 3 are to be warned, 4 have been dormant for four years and 3 for one, and 10 are in use.
    INSERT INTO public.accounts
    SELECT i, 'member' || i || '@example.com', '회원 ' || i, '010-0000-' || lpad(i::text, 4, '0'),
           CASE WHEN i BETWEEN 4 AND 10 THEN 'dormant' ELSE 'active' END, now() - interval '6 years',
           now() - CASE WHEN i <= 3 THEN interval '340 days' WHEN i <= 7 THEN '5 years' WHEN i <= 10 THEN '2 years' ELSE '1 day' END,
           now() - CASE WHEN i BETWEEN 4 AND 7 THEN interval '4 years' WHEN i BETWEEN 8 AND 10 THEN '1 year' END
    FROM generate_series(1, 20) i;
    INSERT INTO public.account_addresses SELECT id, '예시로 ' || id FROM public.accounts;
END $$;
