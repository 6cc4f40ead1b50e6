use crate::support::{Has, Project};

#[test]
fn a_build_without_the_feature_says_how_to_get_it() {
    let project = Project::new();
    for command in [&["worker"][..], &["run", "go"]] {
        let arguments = [command, &["--cluster", "127.0.0.1:7233"]].concat();
        project.paddock(&arguments).exits(2).stderr.has("--features cluster");
    }
}
