//! Which files hold a secret. None of these is a working key.

use bundlefarm_model::SecretKind::{self, *};

use crate::fixture::Fixture;

fn kind(name: &str, content: impl AsRef<[u8]>) -> Option<SecretKind> {
    let project = Fixture::plain();
    project.write(name, content);
    bundlefarm_scan::secret_in(&project.path(name)).unwrap()
}

fn signing_key() -> String {
    format!("bundlefarm-secret-key:{}\n", "5e".repeat(32))
}

fn pem(label: &str, headers: &str) -> String {
    format!("-----BEGIN {label}-----\n{headers}{}\n-----END {label}-----\n", "MI4/".repeat(16))
}

#[test]
fn a_signing_key_is_known_under_any_name_and_at_any_place() {
    let key = signing_key();
    let utf16 = format!("\u{feff}{key}");
    let utf16: Vec<_> = utf16.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let across_reads = [vec![0; (256 << 10) - 30], key.clone().into(), vec![0; 9]].concat();
    let project = Fixture::plain();
    project.write("a.png", &key);
    project.write("b/publish.sh", format!("export KEY='{}'\r\n", key.trim()));
    project.write("c.txt", utf16);
    project.write("d.tar", across_reads);
    project.write("e.pub", key.replace("secret", "public"));
    project.write("f.md", "It starts with `bundlefarm-secret-key:`.");
    let found = project.scan().settings.secrets;
    let found: Vec<_> = found.iter().map(|(path, kind)| (path.as_str(), *kind)).collect();
    assert_eq!(found, ["a.png", "b/publish.sh", "c.txt", "d.tar"].map(|it| (it, SigningKey)));
}

#[test]
fn other_secrets_are_known() {
    let encrypted = "Proc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,0123456789ABCDEF\n\n";
    let account = serde_json::json!({ "private_key": pem("PRIVATE KEY", "") }).to_string();
    for text in [
        pem("OPENSSH PRIVATE KEY", ""),
        pem("CERTIFICATE", "") + &pem("EC PRIVATE KEY", "").replace('\n', "\r\n"),
        pem("RSA PRIVATE KEY", encrypted),
        pem("PGP PRIVATE KEY BLOCK", "\n"),
        account,
        "PuTTY-User-Key-File-3: ssh-ed25519\n".into(),
    ] {
        assert_eq!(kind("a.txt", &text), Some(PrivateKey), "{text}");
    }
    for (name, content, expected) in [
        ("a.der", &b"\x30\x82\x04\xbd\x02\x01\x00\x30\x0d\x06\x09"[..], PrivateKey),
        ("a.bin", b"\xfe\xed\xfe\xed\0\0\0\x02", Keystore),
        (
            "a.bin",
            b"\x30\x82\x0a\x01\x02\x01\x03\x30\x82\x09\x01\x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x07",
            Keystore,
        ),
        ("user.KEYSTORE", b"?", Keystore),
        (".env", b"# ours\r\nTOKEN=a\r\n", Environment),
        (".env.local", b"export TOKEN=a", Environment),
        ("Live.ENV", b"\xef\xbb\xbfTOKEN = a", Environment),
        ("export_credentials.cfg", b"[preset.0]", ExportCredentials),
        ("copy.cfg", b"\n[preset.0]\n\nscript_encryption_key=\"00\"\n", ExportCredentials),
        ("old.cfg", b"[preset.0]\nkeystore/release_password=\"a\"\n", ExportCredentials),
    ] {
        assert_eq!(kind(name, content), Some(expected), "{name}");
    }
}

#[test]
fn what_only_looks_like_a_secret_is_none() {
    let library = format!("\0{}", pem("RSA PRIVATE KEY", ""));
    for (name, text) in [
        ("ca.pem", &*pem("CERTIFICATE", "")),
        ("a.pub", &pem("PUBLIC KEY", "")),
        ("a.gd", "const MARK = \"-----BEGIN PRIVATE KEY-----\"\nfunc parse(text): pass"),
        ("tls.so", &library),
        ("sky.env", "\0\0a=b"),
        ("sky.env.tres", "sky=1"),
        (".env.example", "TOKEN=yours"),
        ("door.key", "opens the door"),
        (
            "a.cfg",
            "[preset.0]\nkeystore/release_password=\"\"\nkeystore/debug_password=\"android\"",
        ),
    ] {
        assert_eq!(kind(name, text), None, "{name}");
    }
}
