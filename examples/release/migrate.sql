create table if not exists entries (guest text not null, message text not null);
