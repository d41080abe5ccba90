//! The role that each call needs. Whatever is not listed here needs `admin`.

use crate::domain::access::Role;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Need {
    Nothing,
    /// The role. The handler checks the project with the caller.
    Project(Role),
    /// The role, from a token that is not limited to some projects.
    Farm(Role),
    /// The role. The answer holds nothing of any project.
    Role(Role),
}

const READ: Need = Need::Project(Role::Read);
const SUBMIT: Need = Need::Project(Role::Submit);
const WORK: Need = Need::Farm(Role::Worker);

/// By gRPC method, by gRPC service (ending in `/`), or by HTTP method and route.
pub const RULES: &[(&str, Need)] = &[
    ("GET /healthz", Need::Nothing),
    ("GET /readyz", Need::Nothing),
    ("GET /metrics", Need::Farm(Role::Read)),
    ("GET /demand", Need::Farm(Role::Read)),
    ("/grpc.health.v1.Health/", Need::Nothing),
    ("/grpc.reflection.v1.ServerReflection/", Need::Role(Role::Read)),
    ("/grpc.reflection.v1alpha.ServerReflection/", Need::Role(Role::Read)),
    ("/bundlefarm.v1.WorkService/", WORK),
    ("/bundlefarm.v1.AdminService/SetPin", Need::Project(Role::Publish)),
    ("/bundlefarm.v1.AdminService/ListPins", READ),
    ("/bundlefarm.v1.FarmService/Submit", SUBMIT),
    ("/bundlefarm.v1.FarmService/UploadSources", SUBMIT),
    ("/bundlefarm.v1.FarmService/CancelBuild", SUBMIT),
    ("/bundlefarm.v1.FarmService/VerifyBuild", SUBMIT),
    ("/bundlefarm.v1.FarmService/GetBuild", READ),
    ("/bundlefarm.v1.FarmService/WatchBuild", READ),
    ("/bundlefarm.v1.FarmService/ListBuilds", READ),
    ("/bundlefarm.v1.FarmService/ListBundles", READ),
    ("/bundlefarm.v1.FarmService/GetSnapshot", READ),
    ("/bundlefarm.v1.FarmService/Download", READ),
    ("/bundlefarm.v1.FarmService/DownloadMany", READ),
    ("/bundlefarm.v1.FarmService/KeepInventory", SUBMIT),
    ("/bundlefarm.v1.FarmService/GetInventory", SUBMIT),
    ("/bundlefarm.v1.PatchWorkService/", WORK),
    ("/bundlefarm.v1.ReleaseService/", Need::Project(Role::Publish)),
    ("/bundlefarm.v1.ReleaseService/ListReleases", READ),
    ("/bundlefarm.v1.ReleaseService/AssessBuild", READ),
    ("/bundlefarm.v1.ReleaseService/SetBudget", SUBMIT),
    ("/bundlefarm.v1.ReportService/Import", SUBMIT),
    ("/bundlefarm.v1.ReportService/CompareBuilds", READ),
    ("/bundlefarm.v1.ReportService/AuditBuild", READ),
    ("/bundlefarm.v1.ReportService/FindBaseline", READ),
    ("/bundlefarm.v1.ReportService/FindNamedBuild", READ),
    ("/bundlefarm.v1.ReportService/MeasureDeltas", SUBMIT),
    ("/bundlefarm.v1.ReportService/LintBuild", READ),
    ("/bundlefarm.v1.ReportService/GetSizeTrend", READ),
    ("/bundlefarm.v1.ReportService/TraceAsset", READ),
    ("/bundlefarm.v1.ReportService/GetTiming", READ),
    ("/bundlefarm.v1.ReportService/GetStability", READ),
    ("/bundlefarm.v1.ReportService/GetAssetHistory", READ),
    ("/bundlefarm.v1.ReportService/GetEngineSettings", READ),
    ("/bundlefarm.v1.FleetService/ListLaunches", READ),
    ("/bundlefarm.v1.FleetService/ListWorkers", Need::Role(Role::Read)),
    ("/bundlefarm.v1.ReportService/RenderReport", READ),
    ("GET /login", Need::Nothing),
    ("GET /login/start", Need::Nothing),
    ("GET /login/callback", Need::Nothing),
    ("POST /login", Need::Nothing),
    ("POST /logout", Need::Nothing),
    ("GET /static/{file}", Need::Nothing),
    ("GET /", Need::Role(Role::Read)),
    ("GET /api/v1/openapi.json", Need::Role(Role::Read)),
    ("GET /builds/{id}/assets.csv", READ),
    ("GET /builds", READ),
    ("GET /builds/{id}", READ),
    ("GET /builds/{id}/assets", READ),
    ("GET /builds/{id}/bundle", READ),
    ("GET /builds/{id}/compare", READ),
    ("GET /builds/{id}/lint", READ),
    ("GET /builds/{id}/logs", READ),
    ("GET /builds/{id}/references", READ),
    ("GET /builds/{id}/sizes", READ),
    ("GET /history/asset", READ),
    ("GET /history/sizes", READ),
    ("GET /releases", READ),
    ("GET /stability", READ),
    ("GET /workers", READ),
    ("POST /builds/{id}/cancel", SUBMIT),
    ("POST /builds/{id}/rebuild", SUBMIT),
    ("GET /api/v1/builds", READ),
    ("GET /api/v1/builds/{id}", READ),
    ("GET /api/v1/builds/{id}/assets", READ),
    ("GET /api/v1/builds/{id}/bundle", READ),
    ("GET /api/v1/builds/{id}/compare", READ),
    ("GET /api/v1/builds/{id}/lint", READ),
    ("GET /api/v1/builds/{id}/logs", READ),
    ("GET /api/v1/builds/{id}/references", READ),
    ("GET /api/v1/builds/{id}/sizes", READ),
    ("GET /api/v1/history/asset", READ),
    ("GET /api/v1/history/sizes", READ),
    ("GET /api/v1/releases", READ),
    ("GET /api/v1/stability", READ),
    ("GET /api/v1/workers", READ),
    ("POST /api/v1/builds/{id}/cancel", SUBMIT),
    ("POST /api/v1/builds/{id}/rebuild", SUBMIT),
];

/// Refused to the commands of earlier releases, whose scans, imports and releases lack checks that
/// the farm counts on.
pub(super) const NEED_A_CURRENT_COMMAND: &[&str] = &[
    "/bundlefarm.v1.FarmService/Submit",
    "/bundlefarm.v1.ReportService/Import",
    "/bundlefarm.v1.ReleaseService/BeginRelease",
];

impl Need {
    /// Of a gRPC path, or of an HTTP method and route such as `GET /readyz`.
    pub fn of(call: &str) -> Self {
        // No route matched, so the answer is that nothing is there.
        if call.ends_with(' ') {
            return Self::Role(Role::Read);
        }
        let service = call.rfind('/').filter(|_| call.starts_with('/')).map(|end| &call[..=end]);
        let rule = |name: &str| RULES.iter().find(|rule| rule.0 == name);
        rule(call).or_else(|| rule(service?)).map_or(Self::Farm(Role::Admin), |rule| rule.1)
    }

    pub fn role(self) -> Option<Role> {
        match self {
            Self::Nothing => None,
            Self::Project(role) | Self::Farm(role) | Self::Role(role) => Some(role),
        }
    }
}
