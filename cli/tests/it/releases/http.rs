//! nginx on a site, behind a proxy that breaks the answers that a test picks.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::Command;
use std::sync::{Arc, Mutex};

use super::studio::Studio;
use crate::support::{Running, eventually, repository};

pub struct Nginx {
    pub address: SocketAddr,
    _process: Running,
}

impl Nginx {
    /// With `tls`, it reads `tls.pem` and `tls.key` in the studio's folder.
    pub fn start(studio: &Studio, tls: bool) -> Self {
        Self::start_with(studio, tls, "")
    }

    /// `more` goes into the `server` block.
    pub fn start_with(studio: &Studio, tls: bool, more: &str) -> Self {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let tls =
            if tls { "ssl; ssl_certificate tls.pem; ssl_certificate_key tls.key" } else { "" };
        let headers = repository().join("integrations/nginx/releases.conf");
        let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
        let temporary = temporary.map(|kind| format!("{kind}_temp_path nginx.tmp;")).concat();
        let config = format!(
            "daemon off; master_process off; pid nginx.pid; error_log stderr; events {{}}
             http {{ access_log off; {temporary} server {{ listen {address} {tls}; root site; include {headers:?}; {more} }} }}"
        );
        std::fs::write(studio.path("nginx.conf"), config).unwrap();
        let mut command = Command::new("nginx");
        let process = Running::start(command.arg("-p").arg(studio.path("")).args([
            "-e",
            "stderr",
            "-c",
            "nginx.conf",
        ]));
        eventually("nginx", || TcpStream::connect(address).ok());
        Self { address, _process: process }
    }
}

#[derive(Clone)]
pub enum Fault {
    /// Close the connection after this many bytes of the body.
    Cut(usize),
    /// Send this many, and then nothing until the client leaves.
    Stall(usize),
    IgnoreRange,
    Flip,
    Answer(u16, Vec<u8>),
    /// A status with these header lines alone, so the body ends with the connection if they say no other.
    Headed(u16, String, Vec<u8>),
    /// Ten bytes of the body a second.
    Drip,
}

#[derive(Debug, Clone)]
pub struct Exchange {
    pub path: String,
    /// Where the range that was asked for starts.
    pub from: Option<usize>,
    pub status: u16,
    pub head: String,
    pub body_bytes: usize,
}

#[derive(Default)]
struct Script {
    /// Each is used once, for the first request whose path holds the text.
    faults: Vec<(String, Fault)>,
    log: Vec<Exchange>,
}

pub struct Cdn {
    pub url: String,
    script: Arc<Mutex<Script>>,
    _nginx: Nginx,
}

impl Cdn {
    pub fn start(studio: &Studio) -> Self {
        let (nginx, listener) =
            (Nginx::start(studio, false), TcpListener::bind("127.0.0.1:0").unwrap());
        let (url, script) = (format!("http://{}", listener.local_addr().unwrap()), Arc::default());
        let (shared, origin) = (Arc::clone(&script), nginx.address);
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let script = Arc::clone(&shared);
                std::thread::spawn(move || relay(client, origin, &script));
            }
        });
        Self { url, script, _nginx: nginx }
    }

    pub fn plan(&self, path: &str, faults: impl IntoIterator<Item = Fault>) {
        self.script
            .lock()
            .unwrap()
            .faults
            .extend(faults.into_iter().map(|fault| (path.to_owned(), fault)));
    }

    /// Takes the log, and keeps the requests whose path holds `text`.
    pub fn take(&self, text: &str) -> Vec<Exchange> {
        let log = std::mem::take(&mut self.script.lock().unwrap().log);
        log.into_iter().filter(|exchange| exchange.path.contains(text)).collect()
    }
}

fn relay(mut client: TcpStream, origin: SocketAddr, script: &Mutex<Script>) -> io::Result<()> {
    let lines = BufReader::new(&client).lines().map_while(Result::ok);
    let request: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    let Some(path) = request.first().and_then(|line| line.split(' ').nth(1)) else { return Ok(()) };
    let from = request.iter().find_map(|line| {
        line.to_lowercase().strip_prefix("range: bytes=")?.trim_end_matches('-').parse().ok()
    });
    let fault = {
        let faults = &mut script.lock().unwrap().faults;
        faults.iter().position(|(text, _)| path.contains(text)).map(|index| faults.remove(index).1)
    };

    let (head, mut body) = match &fault {
        Some(Fault::Answer(status, body)) => {
            let length = body.len();
            (
                format!(
                    "HTTP/1.1 {status} X\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n"
                ),
                body.clone(),
            )
        }
        Some(Fault::Headed(status, headers, body)) => {
            (format!("HTTP/1.1 {status} X\r\nConnection: close\r\n{headers}\r\n"), body.clone())
        }
        Some(Fault::IgnoreRange) => get(origin, path, None)?,
        _ => get(origin, path, from)?,
    };
    match fault {
        Some(Fault::Cut(length) | Fault::Stall(length)) => body.truncate(length),
        Some(Fault::Flip) => {
            let middle = body.len() / 2;
            body[middle] ^= 1;
        }
        _ => {}
    }
    let (path, status) = (path.to_owned(), head[9..12].parse().unwrap());
    script.lock().unwrap().log.push(Exchange {
        path,
        from,
        status,
        head: head.clone(),
        body_bytes: body.len(),
    });
    if matches!(fault, Some(Fault::Drip)) {
        client.write_all(head.as_bytes())?;
        return body.chunks(1).try_for_each(|byte| {
            std::thread::sleep(std::time::Duration::from_millis(100));
            client.write_all(byte)
        });
    }
    client.write_all(&[head.as_bytes(), &body].concat())?;
    if matches!(fault, Some(Fault::Stall(_))) {
        io::copy(&mut client, &mut io::sink())?;
    }
    Ok(())
}

fn get(origin: SocketAddr, path: &str, from: Option<usize>) -> io::Result<(String, Vec<u8>)> {
    let range = from.map(|from| format!("Range: bytes={from}-\r\n")).unwrap_or_default();
    let (mut stream, mut answer) = (TcpStream::connect(origin)?, Vec::new());
    stream.write_all(
        format!("GET {path} HTTP/1.1\r\nHost: cdn\r\nConnection: close\r\n{range}\r\n").as_bytes(),
    )?;
    stream.read_to_end(&mut answer)?;
    let end =
        answer.windows(4).position(|it| it == b"\r\n\r\n").ok_or(io::ErrorKind::UnexpectedEof)?;
    let body = answer.split_off(end + 4);
    Ok((String::from_utf8_lossy(&answer).into_owned(), body))
}
