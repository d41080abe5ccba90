-- A bundle's guard and variant. NULL if it is for every player.
ALTER TABLE layouts ADD offer jsonb;
