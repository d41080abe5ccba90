//! Keeps the graph and the queue in Postgres and hands out work.
