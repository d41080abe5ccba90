//! SQL text that is known at compile time, so that a test can check all of it against the schema.

use sqlx::{SqlSafeStr, SqlStr};

/// Made by [`sql!`].
#[derive(Debug, Clone, Copy)]
pub struct Statement(pub(super) &'static str);

impl SqlSafeStr for Statement {
    fn into_sql_str(self) -> SqlStr {
        SqlStr::from_static(self.0)
    }
}

/// A statement, and the file and line that it stands on.
#[cfg(test)]
pub(super) struct Registered(pub Statement, pub &'static str, pub u32);
#[cfg(test)]
inventory::collect!(Registered);

macro_rules! sql {
    ($text:expr $(,)?) => {{
        const STATEMENT: $crate::db::Statement = $crate::db::statement::Statement($text);
        #[cfg(test)]
        ::inventory::submit!($crate::db::statement::Registered(STATEMENT, file!(), line!()));
        STATEMENT
    }};
}
pub(crate) use sql;
