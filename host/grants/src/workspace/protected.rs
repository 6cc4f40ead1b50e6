//! The names that are read-only by default, because another program obeys them without the user
//! asking it to. All names here are in lower case.
//!
//! Build files and source code are left out: they run only when the user runs them, and changing
//! them is an agent's job.

/// Whether the file or folder `name`, in a folder called `parent`, is protected.
pub(super) fn is_protected(parent: &str, name: &str) -> bool {
    let is_listed = match name.starts_with('.') {
        true => is_protected_dot_name(name),
        false => is_protected_plain_name(name),
    };
    let endings = [".gitlab-ci.yml", ".code-workspace", ".sublime-project", ".jenkinsfile"];
    is_listed
        || endings.iter().any(|ending| name.ends_with(ending))
        || children(parent).contains(&name)
}

/// The names that are protected only in a folder called `parent`.
#[rustfmt::skip]
pub(super) fn children(parent: &str) -> &'static [&'static str] {
    match parent {
        ".github" => &[
            "workflows", "actions", "hooks", "dependabot.yml", "dependabot.yaml", "renovate.json",
            "renovate.json5", "copilot-instructions.md", "copilot", "instructions", "prompts",
            "agents", "chatmodes", "skills",
        ],
        ".gitea" | ".forgejo" => &["workflows", "actions"],
        ".gitlab" => &["ci", "agents", "duo"],
        ".config" => &[
            "git", "fish", "nvim", "autostart", "systemd", "direnv", "mise", "mise.toml", "zed",
            "opencode", "goose",
        ],
        "mise" => &["config.toml"],
        ".yarn" => &["plugins", "releases"],
        _ => &[],
    }
}

#[rustfmt::skip]
fn is_protected_dot_name(name: &str) -> bool {
    let beginnings = [
        ".aider.", ".roorules", ".lefthook", ".lintstagedrc", ".huskyrc", ".renovaterc", ".drone.",
        ".gitpod.", ".mise.", ".pnpmfile.",
    ];
    beginnings.iter().any(|beginning| name.starts_with(beginning))
        || matches!(name,
            // Agents
            ".agent" | ".agents" | ".aiassistant" | ".amazonq" | ".amp" | ".augment" | ".claude"
            | ".claude-plugin" | ".cline" | ".clinerules" | ".codex" | ".continue" | ".copilot"
            | ".crush" | ".crush.json" | ".cursor" | ".cursorrules" | ".devin" | ".factory"
            | ".gemini" | ".goose" | ".goosehints" | ".junie" | ".kilocode" | ".kiro" | ".mcp.json"
            | ".opencode" | ".openhands" | ".pi" | ".qwen" | ".roo" | ".roomodes" | ".ruler" | ".rules"
            | ".trae" | ".windsurf" | ".windsurfrules"
            // What keeps secrets from other agents
            | ".aiexclude" | ".aiderignore" | ".aiignore" | ".clineignore" | ".codeiumignore"
            | ".cursorignore" | ".geminiignore" | ".rooignore"
            // Editors and development environments
            | ".vscode" | ".vs" | ".idea" | ".run" | ".fleet" | ".zed" | ".helix" | ".vim" | ".vimrc"
            | ".lvimrc" | ".exrc" | ".nvimrc" | ".nvim.lua" | ".lazy.lua" | ".emacs" | ".emacs.d"
            | ".dir-locals.el" | ".externaltoolbuilders" | ".devcontainer" | ".devcontainer.json"
            | ".neoconf.json" | ".replit" | ".idx"
            // Version control and its hooks
            | ".git" | ".jj" | ".gitconfig" | ".gitmodules" | ".lfsconfig" | ".hgrc" | ".githooks"
            | ".husky" | ".pre-commit-config.yaml" | ".pre-commit-config.yml" | ".overcommit.yml"
            | ".simple-git-hooks.json"
            // Continuous integration
            | ".circleci" | ".buildkite" | ".travis.yml" | ".taskcluster.yml" | ".woodpecker"
            | ".woodpecker.yml" | ".woodpecker.yaml" | ".cirrus.yml" | ".cirrus.star"
            | ".appveyor.yml" | ".semaphore" | ".teamcity" | ".tekton" | ".azure-pipelines"
            | ".builds" | ".build.yml" | ".readthedocs.yaml" | ".readthedocs.yml"
            // Shells, and tools that run what they find in the current folder
            | ".profile" | ".bashrc" | ".bash_profile" | ".bash_login" | ".bash_logout"
            | ".bash_aliases" | ".zshrc" | ".zshenv" | ".zprofile" | ".zlogin" | ".zlogout"
            | ".direnv" | ".mise" | ".kshrc" | ".cshrc" | ".tmux.conf" | ".ripgreprc" | ".gdbinit"
            | ".lldbinit" | ".rprofile" | ".cargo" | ".mvn" | ".yarnrc" | ".yarnrc.yml"
        )
}

#[rustfmt::skip]
fn is_protected_plain_name(name: &str) -> bool {
    let is_yaml = || name.ends_with(".yml") || name.ends_with(".yaml");
    let yaml_beginnings = ["azure-pipelines", "cloudbuild", "buildspec", "lefthook"];
    yaml_beginnings.iter().any(|beginning| name.starts_with(beginning)) && is_yaml()
        || name.starts_with("lint-staged.config.")
        || name.strip_prefix("jenkinsfile.").is_some_and(|extension| !is_source_code(extension))
        || name.starts_with("mise.") && name.ends_with(".toml")
        || matches!(name,
            // Agents
            "agents.md" | "agents.override.md" | "agent.md" | "claude.md" | "claude.local.md"
            | "gemini.md" | "qwen.md" | "warp.md" | "crush.md" | "crush.json" | "opencode.json"
            | "opencode.jsonc"
            // Hooks
            | "lefthook.toml" | "lefthook.json" | "prek.toml"
            // Continuous integration
            | "jenkinsfile" | "bitbucket-pipelines.yml" | "appveyor.yml" | "bitrise.yml"
            | "codemagic.yaml" | "renovate.json" | "renovate.json5"
        )
}

/// Tells `Jenkinsfile.java` from a pipeline such as `Jenkinsfile.release`.
fn is_source_code(extension: &str) -> bool {
    matches!(extension, "go" | "java" | "js" | "kt" | "md" | "py" | "rb" | "rs" | "ts")
}
