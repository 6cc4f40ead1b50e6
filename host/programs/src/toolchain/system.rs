//! The system's own folders.

use std::path::Path;

use crate::files::{Mount, MountKind};

pub(super) const PATH: [&str; 3] = ["/usr/local/bin", "/usr/bin", "/bin"];
const FOLDERS: [&str; 7] = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store"];
/// Where people put settings and their own projects.
const COVERED: [&str; 3] = ["/usr/local/etc", "/usr/src", "/usr/local/src"];
/// The rest of `/etc` may hold keys, passwords and the logins of package managers.
#[rustfmt::skip]
const SETTINGS: [&str; 13] = [
    "alternatives", "ld.so.cache", "passwd", "group", "localtime", "os-release", "protocols",
    "services", "ssl/certs", "ssl/cert.pem", "ca-certificates/extracted", "pki/ca-trust/extracted",
    "pki/tls/certs",
];
const HOSTS: &str = "127.0.0.1 localhost paddock\n::1 localhost\n";

pub(super) fn is_system(path: &Path) -> bool {
    FOLDERS.iter().any(|folder| path.starts_with(folder))
}

pub(super) fn mounts() -> Vec<Mount> {
    let mut mounts = Vec::new();
    for folder in FOLDERS.map(Path::new) {
        match folder.read_link() {
            Ok(target) => mounts.push(Mount::new(folder, MountKind::Link(target))),
            Err(_) => mounts.extend(folder.exists().then(|| Mount::read_only(folder))),
        }
    }
    let has_entries = |folder: &&Path| folder.read_dir().is_ok_and(|mut it| it.next().is_some());
    let covered = COVERED.into_iter().map(Path::new).filter(has_entries);
    mounts.extend(covered.map(|folder| Mount::new(folder, MountKind::Empty)));
    let settings = SETTINGS.iter().map(|name| Path::new("/etc").join(name));
    mounts.extend(
        settings.filter(|path| path.exists()).map(|path| Mount::new(path, MountKind::Setting)),
    );
    mounts.push(Mount::new("/etc/hosts", MountKind::Text(HOSTS.to_owned())));
    mounts
}
