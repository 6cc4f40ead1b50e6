//! Which of the files that a command opens count as read by the agent.

use super::*;

fn is_protected_after(command: &str) -> bool {
    let mut shell = Shell::new();
    for number in 10..30 {
        shell.project.write(&format!("{number}.md"), "old\n");
    }
    shell.ok(command);
    shell.project.write("29.md", "the user's\n");
    shell.call("echo new > 29.md");
    shell.project.read("29.md") == "the user's\n"
}

#[test]
fn every_file_that_a_command_prints_is_protected_and_none_that_it_searches() {
    for command in ["cat *.md", "ls; cat 29.md", "grep old 29.md", "grep -r old . | cat - *.md"] {
        assert!(is_protected_after(command), "{command}");
    }
    for command in ["grep -r old .", "grep old *.md", "rg old ."] {
        assert!(!is_protected_after(command), "{command}");
    }
}
