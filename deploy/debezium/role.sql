-- Run as a superuser in settlement's database, after `settlement migrate`, with DEBEZIUM_PASSWORD set.
\getenv password DEBEZIUM_PASSWORD
select 'create role debezium' where to_regrole('debezium') is null \gexec
alter role debezium login replication password :'password';
grant select on outbox to debezium;
