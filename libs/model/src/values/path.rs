//! Project-relative paths.

use crate::values::{check_text, checked_string, is_windows_device};

pub const MAX_PATH_BYTES: usize = 4096;

checked_string!(
    /// A relative path with `/` separators that cannot leave its folder. Ordered by its bytes.
    AssetPath, "path", check_path
);

/// True of nearly every path, and quick to tell, since it takes no branch.
fn is_plainly_sound(path: &[u8]) -> bool {
    let is_odd = |before: u8, byte: u8| {
        byte.is_ascii_control()
            | (byte == b'\\')
            | ((before == b'/') & ((byte == b'/') | (byte == b'.')))
    };
    let Some((&first, rest)) = path.split_first() else { return false };
    let has_odd =
        path.iter().zip(rest).fold(is_odd(b'/', first), |odd, (&a, &b)| odd | is_odd(a, b));
    !has_odd && path.len() <= MAX_PATH_BYTES && !path.ends_with(b"/")
}

fn check_path(text: &str) -> Option<&'static str> {
    if is_plainly_sound(text.as_bytes()) {
        return None;
    }
    check_text(text, MAX_PATH_BYTES).or_else(|| {
        if text.contains('\\') {
            Some("holds a backslash, which Windows would read as a folder separator")
        } else if text.split('/').any(|part| matches!(part, "" | "." | "..")) {
            Some("is not a plain relative path")
        } else {
            None
        }
    })
}

/// As `rsplit_once`, whose search takes longer to set up than a file name takes to read.
fn split_at_last(text: &str, separator: u8) -> Option<(&str, &str)> {
    let at = text.bytes().rposition(|byte| byte == separator)?;
    Some((&text[..at], &text[at + 1..]))
}

impl AssetPath {
    /// Follows `.` and `..` from `folder`, with either separator. `None` if that leaves the project.
    pub fn resolve(folder: &str, relative: &str) -> Option<Self> {
        let mut parts = Vec::new();
        for part in folder.split('/').chain(relative.split(['/', '\\'])) {
            match part {
                "" | "." => {}
                ".." => _ = parts.pop()?,
                _ => parts.push(part),
            }
        }
        Self::new(&parts.join("/")).ok()
    }

    /// Whether every system can hold a file of this path. On Windows, `c:x` would leave the folder,
    /// `a.` is another name for `a`, and `aux.png` is a device.
    pub fn is_portable(&self) -> bool {
        self.as_str().split('/').all(|name| {
            let stem = name.split('.').next().unwrap_or(name).trim_end();
            name.len() <= 255
                && !name.contains([':', '*', '?', '"', '<', '>', '|'])
                && !name.ends_with(['.', ' '])
                && !is_windows_device(&stem.to_ascii_lowercase())
        })
    }

    /// The containing folder; empty at the top of the project.
    pub fn folder(&self) -> &str {
        split_at_last(self.as_str(), b'/').map_or("", |(folder, _)| folder)
    }

    pub fn file_name(&self) -> &str {
        split_at_last(self.as_str(), b'/').map_or(self.as_str(), |(_, name)| name)
    }

    /// The text after the file name's last dot, in its own case; empty if there is none.
    pub fn extension(&self) -> &str {
        split_at_last(self.file_name(), b'.').map_or("", |(_, extension)| extension)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_cannot_leave_their_folder() {
        for text in [
            "", "/etc", "a/../b", "a//b", "a/", "./a", "..\\a", "a\0b", "a\nb", "a/.", "..",
            "a\x7f",
        ] {
            assert!(AssetPath::new(text).is_err(), "{text:?}");
        }
    }

    #[test]
    fn parts() {
        let path = AssetPath::new("Art.v2/héros.PNG").unwrap();
        assert_eq!(
            (path.folder(), path.file_name(), path.extension()),
            ("Art.v2", "héros.PNG", "PNG")
        );
        assert_eq!(AssetPath::new("Art.v2/LICENSE").unwrap().extension(), "");
    }
}
