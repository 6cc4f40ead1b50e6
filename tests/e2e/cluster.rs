//! Against a real Temporal server: `.ci/cluster` installs one and runs these.

#[cfg(feature = "cluster")]
mod bad_input;
#[cfg(feature = "cluster")]
mod connecting;
#[cfg(feature = "cluster")]
mod gate;
#[cfg(feature = "cluster")]
mod hangs;
#[cfg(feature = "cluster")]
mod losses;
#[cfg(feature = "cluster")]
mod rights;
#[cfg(feature = "cluster")]
mod scripts;
#[cfg(feature = "cluster")]
mod steering;
#[cfg(feature = "cluster")]
mod temporal;

#[test]
#[cfg(not(feature = "cluster"))]
fn a_build_without_the_feature_says_how_to_get_it() {
    use crate::support::{Has, Project};

    let project = Project::new();
    for command in [&["worker"][..], &["run", "go"]] {
        let arguments = [command, &["--cluster", "127.0.0.1:7233"]].concat();
        project.paddock(&arguments).exits(2).stderr.has("--features cluster");
    }
}
