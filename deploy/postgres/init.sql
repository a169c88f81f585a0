-- The service owns its database, and is no superuser.
\getenv password DATABASE_PASSWORD
create role settlement login password :'password';
create database settlement owner settlement;
