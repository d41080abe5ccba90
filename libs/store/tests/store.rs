#![allow(clippy::unwrap_used)]

use bundlefarm_model::{Digest, ProjectId};
use bundlefarm_store::{Location, ObjectKey, ObjectKind, PackWriter, Store, StoreError};
use bytes::Bytes;
use futures::TryStreamExt;

const PROJECT: ProjectId = ProjectId(7);

fn open() -> (tempfile::TempDir, Store) {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(&format!("file://{}", folder.path().display())).unwrap();
    (folder, store)
}

async fn upload(store: &Store, content: &[u8]) -> Location {
    let (digest, size) = (Digest::of(content), content.len() as u64);
    let object = ObjectKey::fresh(PROJECT, ObjectKind::Output, digest);
    let mut upload = store.upload(&object, size);
    for piece in content.chunks(1 << 20) {
        upload.write(Bytes::copy_from_slice(piece)).await.unwrap();
    }
    upload.finish().await.unwrap();
    Location { object, offset: 0, size, digest }
}

async fn read(store: &Store, location: &Location) -> Result<Vec<u8>, StoreError> {
    store.read(location.clone()).try_collect::<Vec<_>>().await.map(|pieces| pieces.concat())
}

#[tokio::test]
async fn an_object_of_several_parts_comes_back_whole_and_damage_is_noticed() {
    let (folder, store) = open();
    let mut content = b"0123456789a".repeat(1_700_000);
    let location = upload(&store, &content).await;
    assert!(read(&store, &location).await.unwrap() == content);

    let file = folder.path().join(location.object.as_str());
    content[5] ^= 1;
    std::fs::write(&file, &content).unwrap();
    assert!(matches!(read(&store, &location).await, Err(StoreError::Damaged(_))));
    std::fs::write(&file, &content[..100]).unwrap();
    assert!(matches!(read(&store, &location).await, Err(StoreError::Damaged(_))));
    std::fs::remove_file(&file).unwrap();
    assert!(matches!(read(&store, &location).await, Err(StoreError::Missing(_))));
}

#[tokio::test]
async fn pack_members_are_read_in_any_order_and_checked() {
    let (folder, store) = open();
    let mut writer = PackWriter::default();
    for content in ["first", "", "third"] {
        writer.add(Digest::of(content.as_bytes()), &[content.into()]);
    }
    let pack = writer.store(&store, PROJECT).await.unwrap();
    let asked = [2, 1, 0, 2].map(|index| pack.members[index].clone());
    assert_eq!(store.read_many(&asked).await.unwrap(), ["third", "", "first", "third"]);

    std::fs::write(folder.path().join(pack.key.as_str()), "firstthirD").unwrap();
    assert!(matches!(store.read_many(&asked).await, Err(StoreError::Damaged(_))));
}

#[tokio::test]
async fn equal_content_never_reuses_a_key() {
    let (_folder, store) = open();
    assert_ne!(upload(&store, b"x").await.object, upload(&store, b"x").await.object);
}

#[test]
fn a_bare_path_is_refused_with_the_forms_that_work() {
    assert!(Store::open("bundles").unwrap_err().to_string().contains("file://, s3://"));
}

#[tokio::test]
async fn a_folder_that_is_not_mounted_loses_nothing_and_takes_nothing() {
    let parent = tempfile::tempdir().unwrap();
    let (folder, away) = (parent.path().join("100% ünusual #1"), parent.path().join("away"));
    let url = url::Url::from_file_path(&folder).unwrap();
    let store = Store::open(url.as_str()).unwrap().of_farm("farm");
    assert!(matches!(store.check_mark().await, Err(StoreError::Unmarked { .. })));
    assert!(!folder.exists());
    store.mark("farm").await.unwrap();
    let location = upload(&store, b"x").await;
    assert_eq!(store.farms().await.unwrap(), ["farm"]);

    std::fs::rename(&folder, &away).unwrap();
    let impatient = store.impatient();
    assert!(matches!(read(&impatient, &location).await, Err(StoreError::Unmarked { .. })));
    let put = impatient.put(&location.object, "y".into()).await;
    assert!(matches!(put, Err(StoreError::Unmarked { .. })) && !folder.exists());

    let mount = async {
        tokio::time::sleep(std::time::Duration::from_millis(200)).await;
        std::fs::rename(&away, &folder).unwrap();
    };
    let large = vec![1; 9 << 20];
    let (old, small, large, ()) =
        tokio::join!(read(&store, &location), upload(&store, b"y"), upload(&store, &large), mount);
    assert_eq!(old.unwrap(), b"x");
    for written in [small, large] {
        assert!(folder.join(written.object.as_str()).exists());
    }
}

#[tokio::test]
async fn a_failure_names_its_object() {
    let (folder, store) = open();
    std::fs::write(folder.path().join("projects"), "in the way").unwrap();
    let error = store.impatient().probe(Some(PROJECT), 1).await.unwrap_err().to_string();
    assert!(error.contains(&format!("{}/projects/7/outputs/", folder.path().display())), "{error}");
}
