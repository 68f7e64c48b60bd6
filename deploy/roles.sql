-- Run by psql at PostgreSQL's first start: an owner for layersweep, and a reader for people.
\set database_password `cat /var/lib/secrets/database_password`
\set reader_password `cat /var/lib/secrets/reader_password`

CREATE ROLE layersweep LOGIN PASSWORD :'database_password';
CREATE ROLE reader LOGIN PASSWORD :'reader_password';
ALTER ROLE reader SET default_transaction_read_only = on;
CREATE DATABASE layersweep OWNER layersweep;

\connect layersweep

-- The reader gets each view as a migration makes it, and never the tables, which hold raw data.
CREATE FUNCTION share_views() RETURNS event_trigger LANGUAGE plpgsql AS $$
DECLARE
    name text;
BEGIN
    FOR name IN
        SELECT object_identity FROM pg_event_trigger_ddl_commands() WHERE object_type = 'view'
    LOOP
        EXECUTE format('GRANT SELECT ON %s TO reader', name);
    END LOOP;
END
$$;
CREATE EVENT TRIGGER share_views ON ddl_command_end WHEN TAG IN ('CREATE VIEW')
    EXECUTE FUNCTION share_views();
