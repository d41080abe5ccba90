//! Headless Chromium, driven through WebDriver.

use std::process::Command;

use serde_json::{Value, json};

use super::ask;
use crate::support::{Running, eventually};

pub const ENTER: &str = "\u{e007}";

pub struct Chromium {
    session: String,
    _driver: Running,
}

impl Chromium {
    pub fn start() -> Self {
        let mut driver = Running::start(Command::new("chromedriver").arg("--port=0"));
        let port = driver.wait_for("started successfully on port ");
        let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync \
            --disable-background-networking --disable-component-update --window-size=1300,1000";
        let as_root = rustix::process::geteuid().is_root().then_some("--no-sandbox");
        let wanted = json!({
            "goog:chromeOptions": {"args": flags.split(' ').chain(as_root).collect::<Vec<_>>()},
            "goog:loggingPrefs": {"browser": "SEVERE"},
            "timeouts": {"implicit": 60_000},
        });
        let sessions = format!("http://127.0.0.1:{}/session", port.trim_end_matches('.'));
        let request = json!({"capabilities": {"alwaysMatch": wanted}});
        let made = ask("POST", &sessions, &[], &request.to_string()).json();
        Self {
            session: format!("{sessions}/{}", made["value"]["sessionId"].as_str().unwrap()),
            _driver: driver,
        }
    }

    /// Fails if a page has opened an alert.
    #[track_caller]
    fn send(&self, command: &str, body: Value) -> Value {
        ask("POST", &format!("{}/{command}", self.session), &[], &body.to_string()).json()["value"]
            .take()
    }

    #[track_caller]
    fn element(&self, selector: &str) -> String {
        let found = self.send("element", json!({"using": "css selector", "value": selector}));
        format!("element/{}", found.as_object().unwrap().values().next().unwrap().as_str().unwrap())
    }

    pub fn open(&self, url: &str) {
        self.send("url", json!({"url": url}));
    }

    #[track_caller]
    pub fn click(&self, selector: &str) {
        self.send(&format!("{}/click", self.element(selector)), json!({}));
    }

    #[track_caller]
    pub fn type_into(&self, selector: &str, text: &str) {
        self.send(&format!("{}/value", self.element(selector)), json!({"text": text}));
    }

    pub fn evaluate(&self, expression: &str) -> Value {
        self.send("execute/sync", json!({"script": format!("return {expression}"), "args": []}))
    }

    /// Waits until a visible element holds `text`.
    pub fn sees(&self, selector: &str, text: &str) {
        let script = format!(
            "return [...document.querySelectorAll({})].some(it => it.checkVisibility() && it.textContent.includes({}))",
            json!(selector),
            json!(text)
        );
        let request = json!({"script": script, "args": []}).to_string();
        eventually(&format!("{text:?} in {selector}"), || {
            // A script fails if the page is being left.
            let answer = ask("POST", &format!("{}/execute/sync", self.session), &[], &request);
            assert!(!answer.body.contains("unexpected alert"), "{}", answer.body);
            (answer.status == 200 && answer.json()["value"] == true).then_some(())
        });
    }

    pub fn prefer(&self, scheme: &str) {
        let features = json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]});
        self.send(
            "goog/cdp/execute",
            json!({"cmd": "Emulation.setEmulatedMedia", "params": features}),
        );
    }

    /// Failed requests, script errors and breaches of the content security policy.
    pub fn errors(&self) -> Value {
        self.send("se/log", json!({"type": "browser"}))
    }
}

impl Drop for Chromium {
    fn drop(&mut self) {
        let _ = ureq::delete(&self.session).config().proxy(None).build().call();
    }
}
