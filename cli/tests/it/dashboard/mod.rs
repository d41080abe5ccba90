//! The dashboard, its JSON API and `report html`.

mod access;
mod api;
mod browser;
mod logs;
mod refresh;
mod schema;
mod single_sign_on;
mod statements;
mod webdriver;

use std::path::Path;

use serde_json::Value;
use ureq::http::{HeaderMap, Request};

use crate::support::*;

const HOSTILE: &str = "Assets/Odd/<img src=x onerror=alert(1)>.png";

const CONFIG: &str = "
name = 'game'
shared = 'duplicate'

[[group]]
name = 'scenes'
include = ['Assets/**/*.unity']
pack = 'separately'

[[group]]
name = 'odd'
include = ['Assets/Odd/Frame.prefab']
chunk = 7
builder = 'engine'

[builder.engine]
version = '1'
command = ['sh', 'build.sh']
";

const BUILDER: &str = r#"echo '<script>alert(2)</script>'
output=$(sed -n 's/^ *"output": "\(.*\)",\{0,1\}$/\1/p' "$BUNDLEFARM_JOB")
echo "$(pwd) <b>baked</b>" > "$output"
"#;

/// A local farm behind `serve`.
struct Served {
    url: String,
    _serve: Running,
    sandbox: Sandbox,
}

impl Served {
    fn new() -> Self {
        let sandbox = Sandbox::with_database();
        let mut serve = sandbox.start(&["serve", "--listen", "127.0.0.1:0", "--no-auth"]);
        Self { url: serve.wait_for("listening on "), _serve: serve, sandbox }
    }

    /// With a build of a Unity project plus the unstable bundle `odd`, which holds [`HOSTILE`].
    fn with_build_of(project: &Path) -> Self {
        let served = Self::new();
        let sandbox = &served.sandbox;
        copy_folder(project, &sandbox.path("game"));
        let reference = format!("m_Icon: {{fileID: 2800000, guid: {}, type: 3}}", "a".repeat(32));
        let prefab = format!("%YAML 1.1\n--- !u!1 &1\nGameObject:\n  {reference}\n");
        for (path, content, guid) in
            [(HOSTILE, "pixels", "a"), ("Assets/Odd/Frame.prefab", &prefab, "b")]
        {
            sandbox.write(&format!("game/{path}"), content);
            let meta = format!("fileFormatVersion: 2\nguid: {}\n", guid.repeat(32));
            sandbox.write(&format!("game/{path}.meta"), meta);
        }
        sandbox.write("game/bundlefarm.toml", CONFIG);
        sandbox.write("game/build.sh", BUILDER);
        served.build();
        served
    }

    fn with_example() -> Self {
        Self::with_build_of(&repository().join("examples/lantern"))
    }

    fn build(&self) -> Value {
        self.sandbox.line_json("build game --allow-unstable --allow-lfs-pointers", 0)
    }

    #[track_caller]
    fn api(&self, path: &str) -> Value {
        ask("GET", &format!("{}/api/v1{path}", self.url), &[], "").json()
    }

    /// Follows a page that says that it is being prepared, as a browser would.
    #[track_caller]
    fn page(&self, path: &str) -> String {
        let get =
            |path: &str| ask("GET", &format!("{}{path}", self.url), &[("accept", "text/html")], "");
        let mut answer = get(path);
        if answer.status == 202 {
            answer = get(answer.header("refresh").split_once("url=").unwrap().1);
        }
        assert_eq!(answer.status, 200, "{path}: {}", answer.body);
        answer.body
    }
}

struct Answer {
    status: u16,
    headers: HeaderMap,
    body: String,
}

impl Answer {
    #[track_caller]
    fn json(&self) -> Value {
        assert_eq!(self.status, 200, "{}", self.body);
        serde_json::from_str(&self.body).unwrap()
    }

    fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }
}

/// Follows no redirect.
fn ask(method: &str, url: &str, headers: &[(&str, &str)], body: &str) -> Answer {
    let config = ureq::Agent::config_builder().http_status_as_error(false).max_redirects(0);
    let request = Request::builder().method(method).uri(url);
    let request =
        headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
    let agent = config.proxy(None).build().new_agent();
    let (parts, mut body) = agent.run(request.body(body).unwrap()).unwrap().into_parts();
    Answer {
        status: parts.status.as_u16(),
        headers: parts.headers,
        body: body.read_to_string().unwrap(),
    }
}

fn encoded(text: &str) -> String {
    url::form_urlencoded::byte_serialize(text.as_bytes()).collect()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("{value} is no list"))
}

/// One field of each item.
fn each(items: &Value, field: &str) -> Value {
    list(items).iter().map(|item| item[field].clone()).collect()
}
