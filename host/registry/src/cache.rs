use std::{fs, io::Write, path::PathBuf};

use anyhow::{Context, Result, ensure};
use reqwest::{Method, Response};
use sha2::{Digest as _, Sha256};
use tempfile::NamedTempFile;

use crate::{
    PluginAddress, PluginDigest, TransferProgress,
    address::AddressKind,
    http::{self, HttpClients},
    oci,
};

/// Downloaded components, each named by its digest. Several processes may fill it at once.
pub struct DownloadCache {
    folder: PathBuf,
    max_bytes: u64,
}

/// A response whose body has not been read yet, with the digest and size that it should have.
pub(crate) struct PendingDownload {
    pub response: Response,
    pub digest: Option<PluginDigest>,
    pub size: Option<u64>,
}

impl DownloadCache {
    pub fn new(folder: PathBuf, max_bytes: u64) -> Self {
        Self { folder, max_bytes }
    }

    /// Where that component is or would be. Whoever reads it must check its digest.
    pub fn path(&self, digest: &PluginDigest) -> PathBuf {
        self.folder.join(format!("{}.wasm", digest.hex()))
    }

    /// Downloads what `address` holds now, and refuses it if it is not as `expected`.
    pub async fn fetch(
        &self,
        address: &PluginAddress,
        expected: Option<&PluginDigest>,
        progress: TransferProgress,
    ) -> Result<PluginDigest> {
        let download = match &address.0 {
            AddressKind::Oci(reference) => oci::pull(reference, expected).await?,
            AddressKind::Web(url) => {
                let response =
                    http::send(HttpClients::default().request(Method::GET, None, url)?).await?;
                let status = response.status();
                ensure!(status.is_success(), "the server answered {status}");
                PendingDownload {
                    size: response.content_length(),
                    digest: expected.copied(),
                    response,
                }
            }
        };
        self.save(download, progress).await
    }

    /// Downloads the component that was pinned. A registry serves it even if the tag has moved.
    pub async fn restore(
        &self,
        address: &PluginAddress,
        pinned: &PluginDigest,
        progress: TransferProgress,
    ) -> Result<()> {
        match &address.0 {
            AddressKind::Oci(reference) => {
                self.save(oci::pull_blob(reference, pinned).await?, progress).await
            }
            AddressKind::Web(_) => self.fetch(address, Some(pinned), progress).await,
        }
        .map(drop)
    }

    async fn save(
        &self,
        download: PendingDownload,
        progress: TransferProgress,
    ) -> Result<PluginDigest> {
        let PendingDownload { response, digest: expected, size } = download;
        http::check_size(size.unwrap_or(0), self.max_bytes)?;
        let unwritable = || format!("cannot write in {}", self.folder.display());
        fs::create_dir_all(&self.folder).with_context(unwritable)?;
        let mut file = NamedTempFile::new_in(&self.folder).with_context(unwritable)?;
        let (mut hasher, mut received) = (Sha256::new(), 0);
        let keep = |piece: &[u8]| {
            hasher.update(piece);
            received += piece.len() as u64;
            progress(received, size);
            file.write_all(piece).with_context(unwritable)
        };
        http::receive(response, self.max_bytes, http::TRANSFER_TIME, keep).await?;
        ensure!(size.is_none_or(|size| received >= size), http::cut_short(received, size));
        let digest = PluginDigest::finish(hasher);
        digest.check(expected.as_ref())?;
        file.persist(self.path(&digest)).with_context(unwritable)?;
        Ok(digest)
    }
}
