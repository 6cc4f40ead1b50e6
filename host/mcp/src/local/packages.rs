//! Packages that `npx` or `uvx` must download. That is done once, and runs use them offline.

use std::{
    env, fs, io,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use paddock_grants::{CallGrant, Grant, Layer, Origin, Rights};
use paddock_programs::{Folder, FolderMode, JailLimits, Jails, Launch};
use paddock_sandbox::CallLimits;
use sha2::{Digest, Sha256};
use tempfile::TempDir;

use super::{LocalSpec, process::Process};
use crate::ServerError;

const DOWNLOAD_TIME: Duration = Duration::from_secs(600);
/// The registries, and where packages and uv fetch prebuilt programs.
const HOSTS: [&str; 8] = [
    "registry.npmjs.org",
    "pypi.org",
    "files.pythonhosted.org",
    "releases.astral.sh",
    "github.com",
    "codeload.github.com",
    "objects.githubusercontent.com",
    "release-assets.githubusercontent.com",
];
/// Behind a proxy that inspects TLS, these name the certificates that a download needs.
const CERTIFICATE_VARIABLES: [&str; 2] = ["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE"];

/// The downloads for one command. Each is a folder, with a link to it named after its tools' digest,
/// so a version whose tools the user declines does not replace the pinned one.
pub(super) struct Packages {
    is_npx: bool,
    folder: PathBuf,
}

/// A new download, if there was anything to download. Dropping it removes it.
#[derive(Default)]
pub struct Download(Option<TempDir>);

impl Packages {
    pub fn of(spec: &LocalSpec) -> Option<Self> {
        let program = spec.program.rsplit('/').next().filter(|it| ["npx", "uvx"].contains(it))?;
        let command = serde_json::json!([program, spec.args]).to_string();
        let folder = spec.packages.join(hex::encode(&Sha256::digest(command)[..16]));
        Some(Self { is_npx: program == "npx", folder })
    }

    pub fn kept(&self, digest: &str) -> Option<PathBuf> {
        self.folder.join(digest).canonicalize().ok()
    }

    /// Runs the command with the registries in reach, until the server answers or exits. The
    /// package's code runs too, so it gets none of the user's files or keys.
    pub async fn download(
        &self,
        jails: &Jails,
        spec: &LocalSpec,
        grant: &CallGrant,
    ) -> Result<(Download, Option<ServerError>), ServerError> {
        fs::create_dir_all(&self.folder)?;
        let folder =
            tempfile::Builder::new().prefix("files-").tempdir_in(self.folder.canonicalize()?)?;
        let hosts = HOSTS.iter().filter_map(|host| host.parse().ok());
        let network = hosts.chain(grant.grant().network().unwrap_or_default()).collect();
        let rights = Rights { network: Some(network), ..Rights::only(&[]) };
        let online =
            Grant::default().narrow(Layer { origin: Origin::Plugin(spec.plugin.clone()), rights });
        let online =
            CallGrant::new(spec.plugin.clone(), online, Arc::new(grant.workspace().clone()));
        let is_for_installer = |(name, _): &&(String, String)| {
            ["npm_config_", "uv_"].iter().any(|start| name.to_lowercase().starts_with(start))
        };
        let launch = || {
            let mut launch = Launch {
                env: spec.env.iter().filter(is_for_installer).cloned().collect(),
                limits: JailLimits { timeout: None, ..spec.jail_limits },
                ..Launch::new(&spec.program, spec.args.clone(), online.clone())
            };
            self.use_folder(&mut launch, folder.path(), FolderMode::Writable);
            add_certificates(&mut launch);
            launch
        };
        let limits = CallLimits { timeout: DOWNLOAD_TIME, ..spec.limits };
        let failure = Process::start(jails, launch, None, &limits).await.err();
        Ok((Download(Some(folder)), failure))
    }

    pub fn use_offline(&self, launch: &mut Launch, folder: &Path) {
        self.use_folder(launch, folder, FolderMode::Scratch);
        let offline = if self.is_npx { "npm_config_offline" } else { "UV_OFFLINE" };
        launch.env.push((offline.into(), "true".into()));
    }

    /// Points npx or uvx at `folder`. Otherwise both would take settings from the workspace, and npx
    /// would prefer a package of the same name there.
    fn use_folder(&self, launch: &mut Launch, folder: &Path, mode: FolderMode) {
        let inside = |name: &str| folder.join(name).to_string_lossy().into_owned();
        let settings = match self.is_npx {
            true => {
                launch.args.insert(0, format!("--prefix={}", folder.display()));
                vec![
                    ("npm_config_cache", inside("npm")),
                    ("npm_config_yes", "true".into()),
                    ("npm_config_audit", "false".into()),
                    ("npm_config_update_notifier", "false".into()),
                ]
            }
            false => vec![
                ("UV_CACHE_DIR", inside("uv")),
                ("UV_PYTHON_INSTALL_DIR", inside("python")),
                ("UV_NO_CONFIG", "true".into()),
            ],
        };
        launch.env.extend(settings.into_iter().map(|(name, value)| (name.to_owned(), value)));
        launch.folders.push(Folder { path: folder.to_owned(), mode });
    }
}

fn add_certificates(launch: &mut Launch) {
    for name in CERTIFICATE_VARIABLES {
        let file = env::var_os(name).and_then(|file| Path::new(&file).canonicalize().ok());
        if let Some(path) = file.filter(|file| file.is_file()) {
            launch.env.push((name.into(), path.to_string_lossy().into_owned()));
            launch.folders.push(Folder { path, mode: FolderMode::ReadOnly });
        }
    }
}

impl Download {
    pub(super) fn folder(&self) -> Option<PathBuf> {
        self.0.as_ref().map(|folder| folder.path().to_owned())
    }

    /// Makes it the one that serves the tools with this `digest`, in place of any earlier one.
    pub fn keep(self, digest: &str) -> io::Result<()> {
        let Some(folder) = self.0 else { return Ok(()) };
        let (link, new_link) =
            (folder.path().with_file_name(digest), folder.path().with_extension("link"));
        let earlier = link.canonicalize();
        symlink(folder.path(), &new_link)?;
        fs::rename(new_link, link)?;
        drop(folder.keep());
        earlier.map_or(Ok(()), fs::remove_dir_all)
    }
}
