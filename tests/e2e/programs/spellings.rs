//! Commands that mean a listed program, but are spelled otherwise. None of these tests starts a jail.

use super::*;
use crate::support::Has;

const NO_JAIL: &str = "bubblewrap was not found";

/// Its bubblewrap is missing, so a command that the grant allows fails with [`NO_JAIL`].
fn listing(programs: &str) -> Project {
    let python = "[plugins.python]\nfs_write = ['.']\ntimeout = '2m'";
    project_with(&format!("fs_write = ['.']\nprograms = [{programs}]\n{python}"))
        .with_variable("PADDOCK_BWRAP", "/missing/bwrap")
}

#[test]
fn a_denial_names_the_listed_forms_and_suggests_no_more_than_the_command() {
    let project = listing("'git log', 'git diff'");
    let denied = shell(&project, "git --no-pager log -1 2> /dev/null").exits(1).stderr;
    denied.has("may not run git --no-pager log (").has("it may run what begins with `git ");
    denied.has("`git log`").has("`git diff`").has(r#""git --no-pager log"]"#);
}

#[test]
fn the_pytest_of_a_virtual_environment_means_the_listed_one() {
    let project = listing("'pytest'");
    for python in ["python", "python3.12"] {
        let script = format!("#!/any/.venv/bin/{python}\nprint('the script')\n");
        project.write(".venv/bin/pytest", &script).write("other/pytest", &script);
        shell(&project, ".venv/bin/pytest -q").exits(1).stderr.has(NO_JAIL).lacks("the script");
        shell(&project, "other/pytest -q").ok().stdout.has("the script");
    }
}

#[test]
fn a_failure_on_the_sandboxs_python_names_the_spelling_that_is_granted() {
    for (listed, command) in [("pytest", "python3 -m pytest"), ("python -m pytest", "pytest")] {
        let project = listing(&format!("'{listed}'"));
        project.write("test_a.py", "import subprocess\ndef test_a(): subprocess.run(['true'])\n");
        let failed = shell(&project, &format!("{command} -q")).exits(1).stderr;
        failed.has(&format!("begin the command with `{listed}`"));
    }
}
