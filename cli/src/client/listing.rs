//! A build's bundles and files, gathered from the farm's pages.

use bundlefarm_model::{BuildId, Manifest};
use bundlefarm_proto::v1;

use super::Client;
use crate::failure::Result;

impl Client {
    pub async fn bundles(&self, id: BuildId, with_contents: bool) -> Result<Vec<v1::Bundle>> {
        Ok(self.listing(id, with_contents).await?.bundles)
    }

    /// Of a build whose bundles are all built.
    pub async fn manifest(&self, id: BuildId) -> Result<Manifest> {
        Ok(self.listing(id, true).await?.try_into()?)
    }

    pub async fn listing(
        &self,
        id: BuildId,
        with_contents: bool,
    ) -> Result<v1::ListBundlesResponse> {
        self.patiently(|| self.read_pages(id, with_contents)).await
    }

    async fn read_pages(
        &self,
        id: BuildId,
        with_contents: bool,
    ) -> Result<v1::ListBundlesResponse> {
        let request = v1::ListBundlesRequest { build_id: id.to_string(), with_contents };
        let mut pages = self.rpc().list_bundles(request).await?.into_inner();
        let mut all = v1::ListBundlesResponse::default();
        while let Some(page) = pages.message().await? {
            all.other_files.extend(page.other_files);
            for entry in page.bundles {
                match all.bundles.last_mut().filter(|last| last.name == entry.name) {
                    Some(continued) => {
                        continued.assets.extend(entry.assets);
                        continued.addresses.extend(entry.addresses);
                    }
                    None => all.bundles.push(entry),
                }
            }
        }
        Ok(all)
    }
}
