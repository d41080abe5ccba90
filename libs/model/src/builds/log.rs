//! What is kept of a builder's log, and which of its lines tell of an error.

/// Of a longer log, the start, the end and the first error lines are kept.
pub const LOG_START_BYTES: u64 = 64 << 10;
pub const LOG_END_BYTES: u64 = 960 << 10;

/// Engines print these in runs that go well.
const HARMLESS: [&str; 5] = [
    "[licensing::",
    "still in use at exit",
    "leaked at exit",
    "exist at exit in pagedallocator",
    "curl error",
];
/// Unity's, then Unreal's, Godot's and any other program's.
const SIGNS: [&str; 12] = [
    "error building ",
    "shader error in ",
    "exception: ",
    "aborting batchmode due to failure",
    "scripts have compiler errors",
    "fatal error",
    "assertion failed",
    "error:",
    ": error ",
    "[error]",
    "fatal:",
    " panicked at ",
];

/// `line` is without colour codes.
pub fn is_error_line(line: &str) -> bool {
    let line = line.to_ascii_lowercase();
    SIGNS.iter().any(|sign| line.contains(sign)) && !HARMLESS.iter().any(|it| line.contains(it))
}

/// Joins pieces of a log that each come with their offset, from the offset `from` on, and says
/// where bytes are missing. Also returns the offset after them.
pub fn join_log<'a>(pieces: impl IntoIterator<Item = (u64, &'a str)>, from: u64) -> (String, u64) {
    let (mut text, mut end) = (String::new(), from);
    for (start, piece) in pieces {
        if start > end {
            text += &format!("[{} bytes left out]\n", start - end);
        }
        text += piece;
        end = start.saturating_add(piece.len() as u64);
    }
    (text, end)
}

#[cfg(test)]
mod tests {
    #[test]
    fn errors_of_each_engine_are_told_from_its_other_lines() {
        let errors = [
            "Assets/A.cs(3,1): error CS1002: ; expected",
            "Shader error in 'Toon': undeclared identifier",
            "BuildFailedException: no scenes",
            "[2026.03.09-10.00.00:000][  0]LogCook: Error: Cook failed",
            "SCRIPT ERROR: Parse Error: Unexpected token",
            "ValueError: bad texture",
        ];
        let others = [
            "[Licensing::Module] Error: Access token is unavailable",
            "ERROR: 2 resources still in use at exit (run with --verbose for details).",
            "LogInit: Display: Success - 0 error(s), 3 warning(s)",
            "Importing Assets/UI/ErrorDialog.prefab",
        ];
        errors.iter().for_each(|line| assert!(super::is_error_line(line), "{line}"));
        others.iter().for_each(|line| assert!(!super::is_error_line(line), "{line}"));
    }
}
