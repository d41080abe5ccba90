use std::error::Error;
use std::path::PathBuf;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=bundlefarm");
    let mut compiler = protox::Compiler::new(["."])?;
    compiler.include_imports(true).include_source_info(true);
    let files = std::fs::read_dir("bundlefarm/v1")?.map(|entry| Ok(entry?.path()));
    let mut files = files.collect::<std::io::Result<Vec<_>>>()?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "proto"));
    files.sort();
    compiler.open_files(files)?;

    let out = PathBuf::from(std::env::var("OUT_DIR")?);
    std::fs::write(out.join("descriptors.bin"), compiler.encode_file_descriptor_set())?;
    // The command line and the JSON API print these as they are.
    let printed = [
        "AssetGrowth",
        "Build",
        "BundleGrowth",
        "BundleChange",
        "BundleStability",
        "ChangeCause",
        "CriticalStep",
        "Culprit",
        "GetSizeTrendResponse",
        "GetStabilityResponse",
        "GetTimingResponse",
        "HistoryTrack",
        "LaunchRecord",
        "LiveHolding",
        "MovingAsset",
        "PastBuild",
        "Remedy",
        "SizePoint",
        "Stay",
        "TraceAssetResponse",
        "Track",
        "Webhook",
        "WorkerStatus",
    ];
    let serialized = |builder: tonic_prost_build::Builder, name| {
        let derive = "#[derive(serde::Serialize, utoipa::ToSchema)]";
        builder.type_attribute(format!(".bundlefarm.v1.{name}"), derive)
    };
    printed
        .into_iter()
        .fold(tonic_prost_build::configure(), serialized)
        .type_attribute(".bundlefarm.v1.HistoryTrack", "#[schema(as = NamedTrack)]")
        .type_attribute(".bundlefarm.v1.PastBuild", "#[schema(as = RecordedBuild)]")
        .field_attribute(".bundlefarm.v1.Build.catalog", "#[serde(skip)]")
        .bytes(".bundlefarm.v1.SourcePiece.data")
        .bytes(".bundlefarm.v1.DownloadResponse.data")
        .bytes(".bundlefarm.v1.DownloadManyResponse.data")
        .compile_fds(compiler.file_descriptor_set())?;
    Ok(())
}
