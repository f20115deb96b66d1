INSERT INTO customers VALUES (1, 'Ada', 'GB', '{a,b}', '{"age": 36, "pets": ["cat"]}', '2020-01-31'),
    (2, 'bob', 'USA', '{}', '{"age": null}', '2021-02-28'), (3, NULL, NULL, NULL, NULL, NULL);
INSERT INTO orders VALUES (1, 1, 7, 'paid', 10.12345, 0.1, '4000', now() - interval '3 days', '10.0.0.1'),
    (2, 1, 7, 'new', 2.5, 2.5, '4111', now() - interval '40 days', '10.0.0.2'),
    (3, 2, 9, 'lost', 100, NULL, 'oops', '2020-06-01 12:00+02', NULL);
