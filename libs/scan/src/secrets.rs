//! Tells keys and credentials from a file's bytes as they are hashed.

use std::io;
use std::path::Path;
use std::sync::LazyLock;

use bundlefarm_model::SecretKind;
use memchr::memmem::Finder;

use crate::content::{Content, without_bom};

/// How much of a key, from its marker on, is enough to know it.
const SPAN: usize = 320;
/// A `.env` file or an export preset is told by this much of its start.
const TEXT_HEAD: usize = 64 << 10;

static SIGNING_KEY: LazyLock<Finder> = LazyLock::new(|| Finder::new("bundlefarm-secret-key:"));
static PEM_KEY: LazyLock<Finder> = LazyLock::new(|| Finder::new(" PRIVATE KEY"));

/// The secret that a file outside any scan holds, if it holds one.
pub fn secret_in(file: &Path) -> io::Result<Option<SecretKind>> {
    let mut content = Content::open(file, file.metadata()?.len())?;
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let by_head = kind_of_file(&name, content.head());
    content.finish()?;
    Ok(content.keys.found().or(by_head))
}

/// Finds keys that are written out anywhere in a file, such as in a script or in JSON.
#[derive(Default)]
pub(crate) struct KeyWatch {
    /// Crypto libraries hold test keys, so a binary file is searched for the signing key alone.
    is_binary: Option<bool>,
    /// The end of what was seen, in case a key lies across two reads.
    tail: Vec<u8>,
    found: Option<SecretKind>,
}

impl KeyWatch {
    pub fn update(&mut self, bytes: &[u8], is_last: bool) {
        self.is_binary.get_or_insert_with(|| bytes[..bytes.len().min(1024)].contains(&0));
        if !self.tail.is_empty() {
            let seam = [&self.tail, &bytes[..bytes.len().min(SPAN)]].concat();
            self.search(&seam);
        }
        self.search(bytes);
        if !is_last {
            self.tail.extend(&bytes[bytes.len().saturating_sub(SPAN)..]);
            self.tail.drain(..self.tail.len().saturating_sub(SPAN));
        }
    }

    fn search(&mut self, bytes: &[u8]) {
        let after = |finder: &'static Finder| {
            finder.find_iter(bytes).map(|at| &bytes[at + finder.needle().len()..])
        };
        let is_seed =
            |rest: &[u8]| rest.get(..64).is_some_and(|it| it.iter().all(u8::is_ascii_hexdigit));
        if after(&SIGNING_KEY).any(is_seed) {
            self.found = Some(SecretKind::SigningKey);
        } else if self.is_binary == Some(false) && after(&PEM_KEY).any(is_pem_body) {
            self.found.get_or_insert(SecretKind::PrivateKey);
        }
    }

    pub fn found(&self) -> Option<SecretKind> {
        self.found
    }
}

/// Code that only names the marker has no line of Base64 after it.
fn is_pem_body(rest: &[u8]) -> bool {
    let rest = rest.strip_prefix(b" BLOCK").unwrap_or(rest);
    let Some(body) = rest.strip_prefix(b"-----") else { return false };
    let body = &body[..body.len().min(SPAN - 32)];
    let body = memchr::memmem::find(body, b"-----").map_or(body, |end| &body[..end]);
    let is_base64 = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/".contains(byte);
    let is_key_line = |run: &[u8]| run.len() >= 60 && run.iter().any(u8::is_ascii_digit);
    body.split(|byte| !is_base64(byte)).any(is_key_line)
}

/// What a file's name and first bytes show it to be.
pub(crate) fn kind_of_file(name: &str, head: &[u8]) -> Option<SecretKind> {
    if head.starts_with(b"\xff\xfe") || head.starts_with(b"\xfe\xff") {
        // As PowerShell's `>` saves it.
        let text = encoding_rs::UTF_8.decode(head).0;
        let mut watch = KeyWatch::default();
        watch.update(text.as_bytes(), true);
        return watch.found().or_else(|| kind_of_text(name, text.as_bytes()));
    }
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    let is_named = |known: &&str| known.eq_ignore_ascii_case(extension);
    if is_keystore(head)
        || !head.is_empty() && ["keystore", "jks", "bks", "p12", "pfx"].iter().any(is_named)
    {
        Some(SecretKind::Keystore)
    } else if is_der_key(head) {
        Some(SecretKind::PrivateKey)
    } else {
        kind_of_text(name, without_bom(head))
    }
}

fn kind_of_text(name: &str, text: &[u8]) -> Option<SecretKind> {
    let text = text[..text.len().min(TEXT_HEAD)].trim_ascii_start();
    let settings = || text.split(|&byte| byte == b'\n').filter_map(setting);
    let is_credentials = name.eq_ignore_ascii_case("export_credentials.cfg") && !text.is_empty();
    if text.starts_with(b"PuTTY-User-Key-File-") {
        Some(SecretKind::PrivateKey)
    } else if is_credentials || text.starts_with(b"[preset.") && settings().any(is_godot_credential)
    {
        Some(SecretKind::ExportCredentials)
    } else if is_env_name(name) && !text.contains(&0) && settings().any(is_variable) {
        Some(SecretKind::Environment)
    } else {
        None
    }
}

/// The name in a line that gives it a value.
fn setting(line: &[u8]) -> Option<&[u8]> {
    let (name, value) = line.split_at(memchr::memchr(b'=', line)?);
    (!matches!(value[1..].trim_ascii(), b"" | b"\"\"")).then_some(name.trim_ascii())
}

/// The debug keystore's password is the same for everyone.
fn is_godot_credential(name: &[u8]) -> bool {
    name != b"keystore/debug_password"
        && [&b"password"[..], b"encryption_key"].iter().any(|end| name.ends_with(end))
}

fn is_variable(name: &[u8]) -> bool {
    let name = name.strip_prefix(b"export ").unwrap_or(name);
    !name.is_empty() && name.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// `.env`, `.env.local` and `live.env`, but not a template for them, nor `sky.env.tres`.
fn is_env_name(name: &str) -> bool {
    let is = |part: Option<&str>, word: &str| part.is_some_and(|it| it.eq_ignore_ascii_case(word));
    let is_template =
        |part| ["example", "sample", "template", "dist"].iter().any(|it| is(Some(part), it));
    (is(name.get(..5), ".env.") || is(name.rsplit_once('.').map(|it| it.1), "env"))
        && !name.split('.').any(is_template)
}

/// The content of the ASN.1 sequence that `bytes` start with, as far as they go.
fn sequence(bytes: &[u8]) -> Option<&[u8]> {
    match bytes {
        [0x30, 0..=0x80, rest @ ..]
        | [0x30, 0x81, _, rest @ ..]
        | [0x30, 0x82, _, _, rest @ ..]
        | [0x30, 0x83, _, _, _, rest @ ..] => Some(rest),
        _ => None,
    }
}

/// Java's JKS and JCEKS, and PKCS #12, whose version 3 is followed by PKCS #7 content.
fn is_keystore(head: &[u8]) -> bool {
    let pkcs12 = sequence(head).and_then(|it| sequence(it.strip_prefix(b"\x02\x01\x03")?));
    pkcs12.is_some_and(|it| it.starts_with(b"\x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x07"))
        || matches!(head, [0xfe, 0xed, 0xfe, 0xed, 0, 0, 0, 1 | 2, ..])
        || matches!(head, [0xce, 0xce, 0xce, 0xce, 0, 0, 0, 1 | 2, ..])
}

fn is_der_key(head: &[u8]) -> bool {
    match sequence(head) {
        // PKCS #1, with a modulus of 1,024 bits or more.
        Some([2, 1, 0, 2, 0x81 | 0x82, ..]) => true,
        // PKCS #8, with the id of an algorithm.
        Some([2, 1, 0 | 1, 0x30, _, 6, ..]) => true,
        // SEC 1, with the scalar of a common curve.
        Some([2, 1, 1, 4, 32 | 48 | 66, ..]) => true,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_found_wherever_a_read_ends() {
        let pem = format!("-----BEGIN PRIVATE KEY-----\n{}\n", "Ab3/".repeat(16));
        let ours = format!("bundlefarm-secret-key:{}", "0f".repeat(32));
        for (key, kind) in [(pem, SecretKind::PrivateKey), (ours, SecretKind::SigningKey)] {
            let text = format!("{0}{key}{0}", " ".repeat(400));
            for size in 1..=text.len() {
                let mut watch = KeyWatch::default();
                text.as_bytes().chunks(size).for_each(|piece| watch.update(piece, false));
                assert_eq!(watch.found(), Some(kind), "in reads of {size}");
            }
        }
    }
}
