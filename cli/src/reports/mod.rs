//! Results as text, JSON, Markdown and XML.

pub mod advice;
pub mod annotations;
pub mod build;
pub mod cooks;
pub mod history;
pub mod junit;
pub mod lints;
mod markup;
pub mod patch;
pub mod plan;
pub mod stability;
pub mod summary;
