//! What the manual promises.

mod guide;
mod guides;
mod json_shapes;
mod pages;
