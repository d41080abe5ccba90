//! The store of a [`Rig`](super::rig::Rig), and what can be done to it behind the farm's back.

use std::fs;
use std::time::Duration;

use super::stores::age;
use crate::support::*;

/// Makes tasks last long enough to be hit, at no cost in CPU.
const FLOW: Flow = Flow::Slow(Duration::from_millis(60));

pub enum Backend {
    Bucket {
        link: Link,
        endpoint: String,
        _minio: Minio,
    },
    /// The link `store` leads to the folder `disk`, and stands for a mount.
    Folder,
}

fn mount(sandbox: &Sandbox, target: &str) {
    std::os::unix::fs::symlink(target, sandbox.path("store.new")).unwrap();
    fs::rename(sandbox.path("store.new"), sandbox.path("store")).unwrap();
}

impl Backend {
    pub fn bucket(sandbox: &mut Sandbox) -> Self {
        let minio = Minio::start(sandbox);
        let endpoint = sandbox.variable("AWS_ENDPOINT").to_owned();
        let link = Link::to(&[&endpoint]);
        link.set(FLOW);
        sandbox.set("AWS_ENDPOINT", &link.url);
        Self::Bucket { link, endpoint, _minio: minio }
    }

    pub fn folder(sandbox: &mut Sandbox) -> Self {
        for folder in ["disk", "mount-point"] {
            fs::create_dir(sandbox.path(folder)).unwrap();
        }
        sandbox.write("no-folder", "");
        mount(sandbox, "disk");
        Self::Folder
    }

    pub fn url(&self, sandbox: &Sandbox) -> String {
        match self {
            Self::Bucket { .. } => "s3://bundles".to_owned(),
            Self::Folder => format!("file://{}", sandbox.path("store").display()),
        }
    }

    pub fn take_away(&self, sandbox: &Sandbox, harshly: bool) -> &'static str {
        match self {
            Self::Bucket { link, .. } => {
                link.set(if harshly { Flow::Cut } else { Flow::Stalled });
                if harshly { "cut" } else { "stall" }
            }
            Self::Folder => {
                mount(sandbox, if harshly { "mount-point" } else { "no-folder" });
                if harshly { "unmount" } else { "block" }
            }
        }
    }

    pub fn bring_back(&self, sandbox: &Sandbox) {
        match self {
            Self::Bucket { link, .. } => link.set(FLOW),
            Self::Folder => mount(sandbox, "disk"),
        }
    }

    /// Writes an object, which in a folder is days old, or with no content deletes it.
    pub fn replace(&self, sandbox: &Sandbox, object: &str, content: Option<&[u8]>) {
        sandbox.write("upload/object", content.unwrap_or_default());
        let Self::Bucket { endpoint, .. } = self else {
            let file = sandbox.path("disk").join(object);
            age(&sandbox.path("upload"));
            // Collection may have been first.
            return match content {
                Some(_) => fs::rename(sandbox.path("upload/object"), file).unwrap(),
                None => drop(fs::remove_file(file)),
            };
        };
        let url = format!("{endpoint}/bundles/{object}");
        let change: &[&str] = match content {
            Some(_) => &["-XPUT", "--data-binary", "@upload/object"],
            None => &["-XDELETE"],
        };
        let signed = [
            "-fsS",
            "--noproxy",
            "*",
            "--aws-sigv4",
            "aws:amz:us-east-1:s3",
            "-u",
            "testkey:testsecret",
            "-H",
            "x-amz-content-sha256: UNSIGNED-PAYLOAD",
            &url,
        ];
        Running::start(&mut sandbox.command_of("curl", &[&signed, change].concat()))
            .finish()
            .exits(0);
    }
}
