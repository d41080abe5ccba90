//! Takes tasks, writes bundles and reports them.
