//! Answers to questions about a finished plan.

pub(crate) mod audit;
pub(crate) mod audit_found;
pub(crate) mod compare;
pub(crate) mod export;
pub(crate) mod names;
pub(crate) mod owners;
pub(crate) mod pairing;
pub(crate) mod why;
