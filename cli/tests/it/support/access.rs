//! A cluster that asks for tokens, and HTTP requests with headers.

use std::io::{Read, Write};

use super::{Cluster, Sandbox};

pub const ADMIN_TOKEN: &str = "the-admin-token-of-the-tests";

impl Cluster {
    /// Its commands and workers hold [`ADMIN_TOKEN`].
    pub fn guarded(options: &[&str]) -> Self {
        let mut sandbox = Sandbox::new();
        sandbox.set("BUNDLEFARM_ADMIN_TOKEN", ADMIN_TOKEN);
        sandbox.set("BUNDLEFARM_TOKEN", ADMIN_TOKEN);
        Self::start(sandbox, None, options)
    }

    /// The secret of a new token.
    pub fn token(&self, options: &[&str]) -> String {
        let name = format!("for {}", options.join(" "));
        self.json(&[&["token", "create", &name], options].concat())["token"]
            .as_str()
            .unwrap()
            .into()
    }
}

/// Status code and body. Each header is a whole line, such as `Origin: null`.
pub fn http(server: &str, method: &str, path: &str, headers: &[&str]) -> Option<(u16, String)> {
    let address = server.trim_start_matches("http://");
    let mut request = format!("{method} {path} HTTP/1.0\r\n");
    if !headers.iter().any(|header| header.starts_with("Host:")) {
        request += &format!("Host: {address}\r\n");
    }
    request.extend(headers.iter().chain(&[""]).map(|header| format!("{header}\r\n")));
    let (mut stream, mut answer) = (std::net::TcpStream::connect(address).ok()?, String::new());
    stream.write_all(request.as_bytes()).ok()?;
    stream.read_to_string(&mut answer).ok()?;
    Some((answer.split(' ').nth(1)?.parse().ok()?, answer.split_once("\r\n\r\n")?.1.to_owned()))
}
