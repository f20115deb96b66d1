CREATE SCHEMA shop;
CREATE TYPE shop.mood AS ENUM ('glad', 'sad');
CREATE DOMAIN shop.mail AS text CHECK (VALUE LIKE '%@%');
CREATE TABLE shop.customers (
    id serial PRIMARY KEY, "Full Name" varchar(80) NOT NULL, mail shop.mail UNIQUE, mood shop.mood,
    tags text[], seen timestamptz(3) DEFAULT now(), words tsvector
);
CREATE TABLE orders (
    id bigint GENERATED ALWAYS AS IDENTITY, customer int REFERENCES shop.customers,
    total numeric(9, 2), day date NOT NULL, twice numeric GENERATED ALWAYS AS (total * 2) STORED
) PARTITION BY RANGE (day);
CREATE TABLE orders_2024 PARTITION OF orders FOR VALUES FROM ('2024-01-01') TO ('2025-01-01');
CREATE UNLOGGED TABLE vips (level int) INHERITS (shop.customers);
CREATE SEQUENCE tickets;
CREATE INDEX ON orders (day) WHERE total > 0;
CREATE FUNCTION shop.tax(amount numeric) RETURNS numeric LANGUAGE sql
    BEGIN ATOMIC SELECT CASE WHEN amount > 0 THEN amount * 0.2 END; END;
CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS $body$
    BEGIN NEW.seen := now(); PERFORM $$a;$$, $1,$2; RETURN NEW; END $body$;
CREATE TRIGGER touched BEFORE UPDATE ON shop.customers FOR EACH ROW EXECUTE FUNCTION touch();
CREATE AGGREGATE joined (text) (SFUNC = textcat, STYPE = text);
CREATE VIEW spending WITH (security_barrier) AS
    SELECT c.id, c."Full Name", sum(shop.tax(o.total)) AS spent, joined(c.mail), count(*)
    FROM shop.customers c JOIN orders o ON o.customer = c.id
    WHERE c.mood = 'glad' AND c."Full Name" IN ('a', 'b') AND c.mail NOT ILIKE 'x%'
        AND o.day > current_date - interval '1 year'
    GROUP BY c.id;
CREATE MATERIALIZED VIEW best AS SELECT id, spent FROM spending ORDER BY spent DESC LIMIT 3;
ALTER TABLE orders ENABLE ROW LEVEL SECURITY;
CREATE POLICY mine ON orders USING (customer = 1);
COMMENT ON TABLE orders IS 'One row; for each order';
GRANT SELECT ON orders TO PUBLIC;
ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO PUBLIC;
