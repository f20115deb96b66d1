--
-- PostgreSQL database dump
--

SET statement_timeout = 0;
SELECT pg_catalog.set_config('search_path', 'public', false);

CREATE TYPE public.state AS ENUM ('new', 'paid', 'lost');

CREATE FUNCTION public.vat(numeric) RETURNS numeric LANGUAGE sql IMMUTABLE AS $$ SELECT $1 * 0.2 $$;

CREATE TABLE public.customers (
    id integer NOT NULL,
    name character varying(40),
    country character(3),
    tags text[],
    profile jsonb,
    joined date
);

CREATE TABLE public.orders (
    id bigint NOT NULL,
    customer integer,
    tenant integer,
    state public.state,
    total numeric,
    weight real,
    card text,
    placed timestamp with time zone,
    address inet
);

CREATE VIEW public.sales AS
 SELECT c.name,
    sum(o.total) AS total,
    max(to_char(o.placed, 'IYYY-IW'::text)) AS week,
    jsonb_agg(o.state ORDER BY o.id) AS states
   FROM (public.orders o
     JOIN public.customers c ON ((c.id = o.customer)))
  WHERE ((o.state = ANY (ARRAY['new'::public.state, 'paid'::public.state])) AND ((c.name)::text <> ''::text))
  GROUP BY c.name;

CREATE MATERIALIZED VIEW public.cards AS
 SELECT orders.card FROM public.orders
  WITH NO DATA;

ALTER TABLE ONLY public.customers ADD CONSTRAINT customers_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.orders ADD CONSTRAINT orders_pkey PRIMARY KEY (id);
