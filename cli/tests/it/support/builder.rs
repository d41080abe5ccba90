//! A Unity project whose bundles come from a small shell builder.

use std::path::Path;

use serde_json::Value;

use super::{Sandbox, linked_prefabs, write};

/// Runs `$before`, and then for each bundle copies its prefab and adds what `$each` prints.
pub fn builder_script(before: &str, each: &str) -> String {
    format!(
        r#"set -e
outputs=$(sed -n 's/^ *"output": "\(.*\)",\{{0,1\}}$/\1/p' "$BUNDLEFARM_JOB")
report=$(sed -n 's/^ *"report": "\(.*\)"$/\1/p' "$BUNDLEFARM_JOB")
{before}
for output in $outputs; do
    name=${{output##*/}}
    name=${{name%.*}}
    {{
        cat "Assets/$name.prefab"
        {each}
    }} > "$output"
done
"#
    )
}

pub fn configure_builder(root: &Path, prefabs: &[(&str, &[&str])], keys: &str) {
    linked_prefabs(root, prefabs);
    let config = std::fs::read_to_string(root.join("bundlefarm.toml")).unwrap();
    write(
        &root.join("bundlefarm.toml"),
        format!("{config}\n[builder.engine]\ndefault = true\nversion = '1'\n{keys}\n"),
    );
}

impl Sandbox {
    /// Makes the project `game`, with a command of its own.
    pub fn builder_project(&self, prefabs: &[(&str, &[&str])], script: &str, keys: &str) {
        let keys = format!("command = ['sh', 'build.sh']\n{keys}");
        configure_builder(&self.path("game"), prefabs, &keys);
        self.write("game/build.sh", script);
    }

    /// Writes a worker's configuration and script, and returns the former's path.
    pub fn worker_config(&self, name: &str, script: &str, keys: &str) -> String {
        let (file, config) = (self.path(&format!("{name}.sh")), self.path(&format!("{name}.toml")));
        write(&file, script);
        write(&config, format!("[builder.engine]\ncommand = ['sh', {file:?}]\n{keys}\n"));
        config.to_str().unwrap().to_owned()
    }

    pub fn launches(&self, build: &Value) -> Vec<Value> {
        self.json(&["logs", build["id"].as_str().unwrap()])["launches"].as_array().unwrap().clone()
    }
}
