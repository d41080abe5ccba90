//! A build's inventory, which lets a later submission do without the unchanged files.

use std::collections::HashSet;

use bundlefarm_model::{BuildId, Digest};
use bundlefarm_proto::{PAGE_BYTES, v1};
use bundlefarm_scan::InventoryPages;

use super::Client;
use crate::failure::Result;

const BYTES_PER_CALL: usize = 8 * PAGE_BYTES;

impl Client {
    pub async fn keep_inventory(&self, build: BuildId, inventory: &InventoryPages) -> Result<()> {
        let digests = Vec::from_iter(inventory.0.iter().map(|page| Digest::of(page).0.to_vec()));
        let send = async |pages: Vec<Vec<u8>>| {
            let request = v1::KeepInventoryRequest {
                build_id: build.into(),
                digests: digests.clone(),
                pages,
            };
            self.patiently(|| async { Ok(self.rpc().keep_inventory(request.clone()).await?) }).await
        };
        let mut missing = HashSet::<_>::from_iter(send(Vec::new()).await?.into_inner().missing);
        let (mut batch, mut bytes) = (Vec::new(), 0);
        for (digest, page) in digests.iter().zip(&inventory.0) {
            if missing.remove(digest) {
                bytes += page.len();
                batch.push(page.clone());
            }
            if bytes >= BYTES_PER_CALL || missing.is_empty() && !batch.is_empty() {
                bytes = 0;
                send(std::mem::take(&mut batch)).await?;
            }
        }
        Ok(())
    }

    /// Empty if the build has none.
    pub async fn inventory(&self, build: BuildId) -> Result<InventoryPages> {
        let request = v1::GetInventoryRequest { build_id: build.into() };
        let (mut answers, mut pages) =
            (self.rpc().get_inventory(request).await?.into_inner(), Vec::new());
        while let Some(answer) = answers.message().await? {
            pages.push(answer.page);
        }
        Ok(InventoryPages(pages))
    }
}
