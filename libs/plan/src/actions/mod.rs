//! Turns planned bundles into what writers and builders are asked to make.

pub(crate) mod builder_choice;
pub(crate) mod builder_files;
pub(crate) mod builder_work;
pub(crate) mod cook_work;
pub(crate) mod cooks;
pub(crate) mod hashes;
pub(crate) mod output;
