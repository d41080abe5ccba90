//! A headless browser, driven through WebDriver.

use std::process::Command;

use serde_json::{Value, json};

use super::ask;
use crate::support::{Running, Sandbox, eventually, free_port};

pub const ENTER: &str = "\u{e007}";

const JSON: (&str, &str) = ("content-type", "application/json");

pub struct Browser {
    session: String,
    _driver: Running,
}

impl Browser {
    pub fn chromium() -> Self {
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
        Self::session(driver, port.trim_end_matches('.'), wanted)
    }

    pub fn firefox(sandbox: &Sandbox) -> Self {
        let port = free_port().to_string();
        let mut driver = Running::start(
            sandbox.command_of("geckodriver", &["--port", &port]).env("HOME", sandbox.path("")),
        );
        driver.wait_for("Listening on");
        let options = json!({"args": ["-headless", "-width=1300", "-height=1000"], "prefs": {"network.proxy.type": 0}});
        Self::session(
            driver,
            &port,
            json!({"moz:firefoxOptions": options, "timeouts": {"implicit": 60_000}}),
        )
    }

    fn session(driver: Running, port: &str, mut wanted: Value) -> Self {
        // The tests' servers have certificates of their own making.
        wanted["acceptInsecureCerts"] = true.into();
        let sessions = format!("http://127.0.0.1:{port}/session");
        let request = json!({"capabilities": {"alwaysMatch": wanted}});
        let made = ask("POST", &sessions, &[JSON], &request.to_string()).json();
        Self {
            session: format!("{sessions}/{}", made["value"]["sessionId"].as_str().unwrap()),
            _driver: driver,
        }
    }

    /// Fails if a page has opened an alert.
    #[track_caller]
    pub fn send(&self, command: &str, body: Value) -> Value {
        ask("POST", &format!("{}/{command}", self.session), &[JSON], &body.to_string()).json()["value"]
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
            let answer = ask("POST", &format!("{}/execute/sync", self.session), &[JSON], &request);
            assert!(!answer.body.contains("unexpected alert"), "{}", answer.body);
            (answer.status == 200 && answer.json()["value"] == true).then_some(())
        });
    }

    /// Puts the mouse on an element, and then does each step: `down`, `up`, or a wait in milliseconds.
    pub fn mouse(&self, selector: &str, steps: &str) {
        let origin = self.send("element", json!({"using": "css selector", "value": selector}));
        let step = |step: &str| match step {
            "down" => json!({"type": "pointerDown", "button": 0}),
            "up" => json!({"type": "pointerUp", "button": 0}),
            wait => json!({"type": "pause", "duration": wait.parse::<u32>().unwrap()}),
        };
        let arrive = json!({"type": "pointerMove", "origin": origin, "x": 0, "y": 0});
        let actions = Vec::from_iter([arrive].into_iter().chain(steps.split(' ').map(step)));
        self.send(
            "actions",
            json!({"actions": [{"type": "pointer", "id": "mouse", "actions": actions}]}),
        );
    }

    pub fn become_a_phone(&self) {
        let screen = json!({"width": 390, "height": 800, "deviceScaleFactor": 1, "mobile": false});
        self.send(
            "goog/cdp/execute",
            json!({"cmd": "Emulation.setDeviceMetricsOverride", "params": screen}),
        );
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

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = ureq::delete(&self.session).config().proxy(None).build().call();
    }
}
