//! Every gRPC method in the descriptors, and every HTTP route, with each kind of wrong caller.

use bundlefarm_coordinator::{Need, RULES, Role};
use bundlefarm_proto::{Connection, FILE_DESCRIPTOR_SET};
use prost::Message;
use prost::bytes::{Buf, BufMut};
use prost::encoding::{self, DecodeContext, WireType};
use prost_types::field_descriptor_proto::Type;
use prost_types::{DescriptorProto, FileDescriptorSet};
use tonic::Code;

use crate::support::*;

const ROLES: [Role; 5] = [Role::Read, Role::Submit, Role::Publish, Role::Worker, Role::Admin];

/// A message that is encoded already.
#[derive(Debug, Default)]
struct Encoded(Vec<u8>);

impl Message for Encoded {
    fn encode_raw(&self, buffer: &mut impl BufMut) {
        buffer.put_slice(&self.0);
    }

    fn merge_field(
        &mut self,
        tag: u32,
        wire_type: WireType,
        buffer: &mut impl Buf,
        context: DecodeContext,
    ) -> Result<(), prost::DecodeError> {
        encoding::skip_field(wire_type, tag, buffer, context)
    }

    fn encoded_len(&self) -> usize {
        self.0.len()
    }

    fn clear(&mut self) {
        self.0.clear();
    }
}

/// The status that the call ends with, or `Ok` once it gives a message.
fn call(url: &str, token: Option<&str>, path: &str, messages: Vec<Encoded>) -> Code {
    block_on(async {
        let mut grpc = tonic::client::Grpc::new(Connection::new(url, token).unwrap().transport());
        grpc.ready().await.unwrap();
        let codec = tonic_prost::ProstCodec::<Encoded, Encoded>::default();
        let request = tonic::Request::new(tokio_stream::iter(messages));
        let answer = grpc.streaming(request, path.parse().unwrap(), codec).await?;
        answer.into_inner().message().await
    })
    .map_or_else(|status| status.code(), |_| Code::Ok)
}

struct Api(FileDescriptorSet);

impl Api {
    fn new() -> Self {
        Self(FileDescriptorSet::decode(FILE_DESCRIPTOR_SET).unwrap())
    }

    /// Each method's path and the name of its request.
    fn methods(&self) -> Vec<(String, &str)> {
        let mut methods = Vec::new();
        for file in &self.0.file {
            for service in &file.service {
                for method in &service.method {
                    let path = format!("/{}.{}/{}", file.package(), service.name(), method.name());
                    methods.push((path, method.input_type()));
                }
            }
        }
        assert!(methods.len() > 15);
        methods
    }

    fn message(&self, full_name: &str) -> Option<&DescriptorProto> {
        let mut messages = self.0.file.iter().flat_map(|file| &file.message_type);
        messages.find(|message| full_name.strip_prefix(".bundlefarm.v1.") == Some(message.name()))
    }

    /// A request that names the project `secret` and its build wherever it can.
    fn about_the_secret(&self, request: &str) -> Vec<u8> {
        let mut encoded = Vec::new();
        for field in self.message(request).iter().flat_map(|message| &message.field) {
            let value = match (field.r#type(), field.name()) {
                (Type::String, "project") => b"secret".into(),
                (Type::String, name) if name == "id" || name.contains("build") => b"1".into(),
                (Type::Message, _) => self.about_the_secret(field.type_name()),
                _ => Vec::new(),
            };
            if !value.is_empty() {
                encoding::bytes::encode(field.number() as u32, &value, &mut encoded);
            }
        }
        encoded
    }

    /// For a conversation, the message that ends the client's turn.
    fn over(&self, request: &str) -> Option<Encoded> {
        let field = self.message(request)?.field.iter().find(|field| field.name() == "over")?;
        let mut encoded = Vec::new();
        encoding::bytes::encode(field.number() as u32, &Vec::new(), &mut encoded);
        Some(Encoded(encoded))
    }
}

fn may(holder: Role, needed: Role) -> bool {
    match holder {
        Role::Admin => true,
        Role::Submit | Role::Publish => needed == holder || needed == Role::Read,
        Role::Read | Role::Worker => needed == holder,
    }
}

fn with_a_secret_project() -> Cluster {
    let cluster = Cluster::guarded(&[]);
    cluster.write("secret/a/file", "x");
    assert_eq!(cluster.submit(&["secret"]), "1");
    cluster
}

#[test]
fn every_method_needs_a_token_with_its_role() {
    let cluster = Cluster::guarded(&[]);
    let tokens = ROLES.map(|role| (role, cluster.token(&["--role", role.as_str()])));
    let unknown = format!("bf_{}", "0".repeat(64));
    let others = [
        "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo",
        "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo",
        "/bundlefarm.v1.FarmService/NotYetInvented",
    ];
    let methods = Api::new().methods().into_iter().map(|(path, _)| path).collect::<Vec<_>>();
    for path in methods.iter().map(String::as_str).chain(others) {
        let with = |token| call(&cluster.url, token, path, vec![Encoded::default()]);
        assert_eq!([with(None), with(Some(&unknown))], [Code::Unauthenticated; 2], "{path}");
        let needed = Need::of(path).role().unwrap();
        for (role, token) in &tokens {
            let code = with(Some(token));
            assert_ne!(code, Code::Unauthenticated, "{path} as {role}");
            assert_eq!(code != Code::PermissionDenied, may(*role, needed), "{path} as {role}");
        }
    }
    assert_eq!(Need::of(others[2]), Need::Farm(Role::Admin));
    assert!(
        methods
            .iter()
            .filter(|path| path.contains("AdminService"))
            .all(|path| { Need::of(path) == Need::Farm(Role::Admin) || path.contains("Pin") })
    );
    let health = call(&cluster.url, None, "/grpc.health.v1.Health/Check", vec![Encoded::default()]);
    assert_eq!(health, Code::Ok);
}

/// A new method fails this until its handler asks the `Caller` about the project, before anything
/// else. Its request must name that in a field `project`, `id` or one with `build` in its name.
#[test]
fn no_method_serves_a_token_for_another_project() {
    let (cluster, api) = (with_a_secret_project(), Api::new());
    let token = cluster.token(&["--role", "submit,publish", "--project", "other"]);
    for (path, request) in api.methods() {
        if !matches!(Need::of(&path), Need::Role(_)) {
            let opening = Encoded(api.about_the_secret(request));
            let messages = std::iter::once(opening).chain(api.over(request)).collect();
            let code = call(&cluster.url, Some(&token), &path, messages);
            assert_eq!(code, Code::PermissionDenied, "{path}");
        }
    }
    assert_eq!(cluster.json(&["status", "1"])["state"], "running");
}

#[test]
fn every_route_needs_a_token_with_its_role_and_project() {
    let cluster = with_a_secret_project();
    let worker = cluster.token(&["--role", "worker"]);
    let stranger = cluster.token(&["--role", "submit,publish", "--project", "other"]);
    let unlisted = ["GET /not-yet-invented", "POST /readyz"].map(|call| (call, Need::of(call)));
    for (rule, need) in RULES.iter().copied().chain(unlisted) {
        let Some((method, route)) = rule.split_once(' ') else { continue };
        let fill = |part| match part {
            "{project}" => "secret",
            part if part.starts_with('{') => "1",
            part => part,
        };
        let path = route.split('/').map(fill).collect::<Vec<_>>().join("/");
        let with = |token: &str| {
            http(&cluster.url, method, &path, &[&format!("Authorization: Bearer {token}")]).unwrap()
        };
        if need == Need::Nothing {
            // The login page and what it is drawn with hold nothing of the farm's.
            let open = ["/healthz", "/readyz", "/login", "/logout", "/static/", "/favicon"];
            assert!(open.iter().any(|start| route.starts_with(start)), "{rule} is open");
            continue;
        }
        assert_eq!((with("").0, with(&worker).0), (401, 403), "{rule}");
        let (status, body) = with(&stranger);
        let names_the_secret =
            ["{project}", "{id}", "{build}"].iter().any(|part| route.contains(part));
        if route == "/not-yet-invented" {
            assert_eq!(status, 404, "{rule}");
        } else if names_the_secret || matches!(need, Need::Farm(_)) {
            assert_eq!(status, 403, "{rule}");
        }
        assert!(!body.contains("secret"), "{rule}: {body}");
    }
}
