#![allow(clippy::unwrap_used)]

mod downloads;
mod editing;
mod lock;
mod oci;

use std::sync::Arc;

use paddock_registry::{DownloadCache, PluginDigest, TransferProgress};
use tempfile::TempDir;
use tokio::net::TcpListener;

const LIMIT: u64 = 64 << 10;

/// A store in a folder of its own.
struct Cache {
    folder: TempDir,
    store: DownloadCache,
}

impl Cache {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        Self { store: DownloadCache::new(folder.path().to_owned(), LIMIT), folder }
    }

    async fn fetch(&self, address: &str) -> Vec<u8> {
        let digest = self.store.fetch(&address.parse().unwrap(), None, quiet()).await.unwrap();
        std::fs::read(self.store.path(&digest)).unwrap()
    }

    /// Why the download failed. It must have left nothing behind.
    async fn refusal(&self, address: &str, expected: Option<&PluginDigest>) -> String {
        let error =
            self.store.fetch(&address.parse().unwrap(), expected, quiet()).await.unwrap_err();
        assert_eq!(self.folder.path().read_dir().unwrap().count(), 0);
        format!("{error:#}")
    }
}

fn quiet() -> TransferProgress {
    Arc::new(|_, _| {})
}

/// Serves on loopback until the test ends, and returns the host and port.
async fn serve(router: axum::Router) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let host = listener.local_addr().unwrap().to_string();
    tokio::spawn(axum::serve(listener, router).into_future());
    host
}

#[track_caller]
fn assert_says(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}

/// Text made of pieces that trouble parsers and quoting.
fn awkward_text(random: &mut fastrand::Rng) -> String {
    const PIECES: [&str; 22] = [
        "a",
        "\"",
        "'",
        "'''",
        "\"\"\"",
        "\\",
        "\n",
        "\r\n",
        "\r",
        "\u{1b}[2J",
        "\0",
        "日本",
        "\u{feff}",
        "#",
        "[x]",
        " ",
        ".",
        "/",
        ":",
        "@",
        "%",
        "=",
    ];
    (0..random.usize(..8)).map(|_| PIECES[random.usize(..PIECES.len())]).collect()
}
